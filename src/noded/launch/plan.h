// Between the controller's messages and a shepherd's.
#pragma once

#include <optional>

#include "noded/launch/job_environment.h"
#include "noded/spool/spool.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

// Leaves out the owner, the cgroup and the hooks' lock, which the caller knows.
Plan MakePlan(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site);

// Absent for an order that a shepherd has nothing to do about.
std::optional<Command> ToCommand(const v1::NodeOrder& order);

v1::AttemptReport ToReport(const AttemptKey& key, const Progress& progress);

}  // namespace sluice::node
