// What the shepherd's children do between fork and exec. Those that act for the job become its
// owner before they touch any path of the owner's choosing.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// If the script cannot be tried, a Progress with the fault is written to `faults`, which an exec
// closes.
[[noreturn]] void ExecScript(const Plan& plan, const std::string& script_path, int faults);

[[noreturn]] void RunScriptEpilogs(const Plan& plan, pid_t script);

// Has the owner's login shell write its variables to `output`.
[[noreturn]] void ExecLoginShell(const Plan::Owner& owner, int output);

// Adds the variables in that output which the batch script does not have yet.
void AddLoginVariables(std::string_view output, Plan& plan);

[[noreturn]] void ExecHook(const Plan& plan, const std::string& program,
                           const std::vector<std::string>& more_variables);

// Appends error lines to the job's standard error.
[[noreturn]] void WriteNotice(const Plan& plan, const std::vector<std::string>& lines);

// Slurm's line for a job that is being ended.
[[noreturn]] void WriteCancellation(const Plan& plan, std::string_view cause);

// Removes what the owner may of a tree.
[[noreturn]] void RemoveAsOwner(const Plan::Owner& owner, const std::string& path);

}  // namespace sluice::node
