// How the MPI servers of a step, one for each of its parts, meet and ask each other things.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sluice/node/mpi.pb.h"

namespace sluice::mpi {

// Whether each part has tasks, and each rank from 0 on is in just one.
bool IsWhole(const node::MpiWorld& world);

// Does no I/O of its own, and is for one thread.
class Mesh {
 public:
  using Sender = std::function<void(const node::FromMpiServer&)>;
  // Absent if there is none.
  using Answer = std::function<void(std::optional<std::string>)>;
  using Responder = std::function<void(const std::string& question, Answer answer)>;

  // Requires a world that is whole.
  Mesh(node::MpiWorld world, uint32_t part, Sender send);

  const node::MpiWorld& world() const { return world_; }
  uint32_t part() const { return part_; }
  const node::MpiWorld::Part& own() const { return world_.parts(static_cast<int>(part_)); }
  // By rank.
  const std::vector<uint32_t>& parts_of_ranks() const { return parts_of_ranks_; }
  uint32_t size() const { return parts_of_ranks_.size(); }

  // Gives `then` the data of all who meet, joined. `parts` is ascending, or empty for all, and each
  // of them calls this with the same `parts` and `topic`, as often as the others.
  void Meet(const std::string& topic, std::vector<uint32_t> parts, std::string data,
            std::function<void(const std::string&)> then);

  void Ask(uint32_t part, std::string question, Answer then);
  void set_responder(Responder responder) { responder_ = std::move(responder); }

  // Has srun end the step.
  void Abort(int status);

  void Receive(const node::Relay& relay);

 private:
  struct Gathering {
    size_t arrived = 0;
    std::string data;
  };

  void Deliver(std::optional<uint32_t> to_part, node::MpiNote note);
  void Handle(const node::MpiNote& note);
  void OnArrival(const node::MpiNote& note);

  node::MpiWorld world_;
  uint32_t part_;
  Sender send_;
  Responder responder_;
  std::vector<uint32_t> parts_of_ranks_;
  std::map<std::string, uint64_t> meetings_so_far_;
  uint64_t questions_so_far_ = 0;
  // These three are by subject.
  std::map<std::string, Gathering> gatherings_;
  std::map<std::string, std::function<void(const std::string&)>> meetings_;
  std::map<std::string, Answer> questions_;
};

}  // namespace sluice::mpi
