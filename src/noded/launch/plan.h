// Between the controller's messages and a shepherd's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "noded/launch/job_environment.h"
#include "noded/spool/spool.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

// Leaves out the owner, the cgroup, the limits and the hooks' lock, which the caller knows.
Plan MakePlan(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site);

// Absent for an order that a shepherd has nothing to do about.
std::optional<Command> ToCommand(const v1::NodeOrder& order);

v1::AttemptReport ToReport(const AttemptKey& key, const Progress& progress);
v1::StepReport ToReport(const AttemptKey& key, const StepResult& result);

// The nice value that PropagatePrioProcess gives a job or step whose submitter had `submitted`.
std::optional<int> NiceFor(const Settings& settings, int submitted);

// Does nothing if `program` is empty.
void AddTaskHook(std::string_view name, const std::string& program,
                 google::protobuf::RepeatedPtrField<TaskHook>& hooks);

}  // namespace sluice::node
