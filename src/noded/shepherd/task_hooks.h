// TaskProlog, TaskEpilog, --task-prolog and --task-epilog, which all run as the job's owner.
#pragma once

#include <string>
#include <string_view>

#include "noded/wire/environment.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

using TaskHooks = google::protobuf::RepeatedPtrField<TaskHook>;

// Follows the "export" and "unset" lines of a prolog's output, and returns what it would print.
std::string ObeyProlog(std::string_view output, Environment& environment);

// In the task's own process, which exits with the status of a prolog that fails.
void RunTaskPrologs(const TaskHooks& prologs, Environment& environment);

// In a new child. Their output is dropped and their status does not count.
[[noreturn]] void RunTaskEpilogs(const Plan::Owner& owner, const TaskHooks& epilogs,
                                 const std::string& work_dir, const Environment& environment);

}  // namespace sluice::node
