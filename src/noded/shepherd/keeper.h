// The process that sees one step through on one node. It is the parent and subreaper of the tasks,
// and carries their streams. It stays the daemon's user and outside the job's cgroup, so the tasks
// can neither signal it nor take it down with them.
#pragma once

#include <chrono>
#include <string>

#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// For task epilogs and the like, once what they belong to has been killed.
inline constexpr Span kHelperPatience = std::chrono::seconds{5};
// Beyond KillWait, for all that a keeper still does when its job ends.
inline constexpr Span kKeeperPatience = 5 * kHelperPatience;

struct KeeperFds {
  // For Commands and StepResults.
  int shepherd;
  int srun;
  // A file that holds the StepPlan.
  int step_plan;
};

// In a new child of the shepherd of the attempt in `folder`.
[[noreturn]] void RunKeeper(const std::string& folder, const Plan& plan,
                            const Command::Visitor& visitor, KeeperFds fds);

}  // namespace sluice::node
