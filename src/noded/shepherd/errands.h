// What sbcast and sstat ask of a job. Each is done by a child of the shepherd, since it can block.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

struct StepProcesses {
  // All of them are beneath this one.
  pid_t reaper = 0;
  // By rank.
  std::map<uint32_t, pid_t> tasks;
  std::set<pid_t> spared;
  // What those that have ended used, if the reaper has had other children too.
  std::optional<StepUsage> reaped;
  // Empty if there is none.
  std::string cgroup;
};

[[noreturn]] void SendUsage(const std::map<std::string, StepProcesses>& steps, int socket);

// The file gets its name only once it is whole.
[[noreturn]] void ReceiveFile(const Plan::Owner& owner, const Command::Visitor& visitor,
                              int socket);

}  // namespace sluice::node
