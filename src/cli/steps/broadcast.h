// Copying a file to a job's nodes, for sbcast and `srun --bcast`.
#pragma once

#include <functional>
#include <string>

#include "cli/client/client.h"
#include "cli/format/console.h"

namespace sluice::cli {

struct Broadcast {
  std::string source;
  // The absolute path of the copy on a node.
  std::function<std::string(const std::string& node)> destination;
  bool overwrite = false;
  bool keep_times = false;
  v1::JobRef job;
  // Narrows the nodes, if it is not empty.
  std::string step;
};

// A copy that a node could not write gives that errno as the status.
Verdict SendFile(const Broadcast& broadcast, Client& client);

}  // namespace sluice::cli
