// What a task's process does between fork and exec.
#pragma once

#include <sys/types.h>

#include "noded/shepherd/plumbing.h"
#include "noded/wire/environment.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// What the part's task `index` and its epilogs see, given what all the tasks do.
Environment TaskEnvironment(const StepPlan& step, int index, pid_t pid, Environment environment);

// `pmi_socket` need not be open. Failures go to the task's standard error, and become its status.
[[noreturn]] void ExecTask(const Plan::Owner& owner, const StepPlan& step, int index,
                           const TaskStreams& streams, const Fd& pmi_socket,
                           Environment environment);

}  // namespace sluice::node
