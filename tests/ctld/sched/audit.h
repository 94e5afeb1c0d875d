// Checks of the planner's promises by plain arithmetic, with none of the planner's own code.
// Each returns what is wrong, in words.
#pragma once

#include <string>
#include <vector>

#include "tests/ctld/sched/test_cluster.h"

namespace sluice::sched {

using Faults = std::vector<std::string>;

// The job is about to get what it asked for, on nodes that it may have.
Faults AuditStart(const TestCluster& cluster, const Entry& entry, const Started& job);

// No CPU, memory, device, license or reserved core is given out twice.
Faults AuditHolds(const TestCluster& cluster);

// Every job with a place can still start there, if the running jobs use all their time.
Faults AuditPlaces(const TestCluster& cluster);

}  // namespace sluice::sched
