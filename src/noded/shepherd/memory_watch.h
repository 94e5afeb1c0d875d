// Finding that a step has run out of memory, and saying so.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// What the kernel has killed in the step's cgroup, if anything.
std::optional<Overrun> KernelOverrun(const Plan& plan, const std::string& cgroup);

// Slurm's line, and then the limit and the peak.
std::vector<std::string> OverrunLines(const Plan& plan, std::string_view step,
                                      const Overrun& overrun);

// Whether there is a limit that the kernel cannot be given.
bool PollsMemory(const Policy& policy);

struct StepMemory {
  // What the step was given, as in Allotment.
  int64_t given = 0;
  std::vector<pid_t> members;
};

// The steps to kill: those over their own limits, or else the largest if the job is over its.
std::map<std::string, Overrun> PollMemory(const Plan& plan,
                                          const std::map<std::string, StepMemory>& steps);

}  // namespace sluice::node
