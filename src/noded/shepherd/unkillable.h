// Processes that SIGKILL does not end, such as those that wait for a dead file server.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

struct Vigil {
  // For UnkillableStepProgram's SLURM_STEP_ID.
  std::string step;
  std::function<std::vector<pid_t>()> survivors;
  // Gets "pid 12 (cat) in state D at request_wait_answer". False if that is no news.
  std::function<bool(const std::string&)> complain;
};

// Waits as `wait` does. Once UnkillableStepTimeout has passed from now, it also complains of a
// survivor and runs UnkillableStepProgram, once.
Waiter WithVigil(const Plan& plan, Waiter wait, Vigil vigil);

}  // namespace sluice::node
