// The latest leader that the node has heard from. An earlier one has been deposed, whether it
// knows that or not, and its orders rest on a state that is no longer true.
#pragma once

#include <string>

#include "common/base/result.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

class EpochGuard {
 public:
  // `file` keeps it through a restart of the daemon.
  explicit EpochGuard(std::string file);

  // For each order of a stream, of which the first is its Welcome.
  Status Admit(const v1::NodeOrder& order);

 private:
  const std::string file_;
  std::string store_id_;
  uint64_t epoch_ = 0;
};

}  // namespace sluice::node
