// What serves the MPI library in each task of one part of a step.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "noded/mpi/mesh.h"

namespace sluice::mpi {

// Tasks are counted within the part.
class Server {
 public:
  virtual ~Server() = default;

  // "NAME=value".
  virtual Result<std::vector<std::string>> EnvironmentOf(size_t task) = 0;

  // Bytes from the task's socket, if it has one. False if they make no sense.
  virtual bool Receive(size_t /*task*/, std::string_view /*bytes*/) { return false; }
};

// PMI-2, and PMI-1 on the same sockets.
using TaskWriter = std::function<void(size_t task, std::string bytes)>;
std::unique_ptr<Server> MakePmiServer(Mesh& mesh, TaskWriter write);

// At most one in a process. libpmix has a thread of its own, from which `post` must have a function
// run on the mesh's.
using Poster = std::function<void(std::function<void()>)>;
Result<std::unique_ptr<Server>> StartPmixServer(Mesh& mesh, const std::string& folder, Poster post);

}  // namespace sluice::mpi
