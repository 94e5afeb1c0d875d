// Where a node keeps its jobs' cgroups: "sluice-NODE" in a delegated cgroup or beside the daemon's
// own, so that the daemon can be stopped and started without them. Only cgroup v2 is ever touched.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace sluice::node {

// From the texts of /proc/self/mountinfo and /proc/self/cgroup.
Result<std::string> LocateCgroupTree(std::string_view mountinfo, std::string_view membership,
                                     std::string_view node);

// Makes the tree and moves the shepherds' nursery into it, which proves that it can be used.
// It is in the cgroup `delegated`, unless that is empty.
Result<std::string> EnterCgroupTree(std::string_view node, const std::string& delegated,
                                    pid_t nursery);

// Does nothing while a shepherd or a job is in it.
void RemoveCgroupTree(const std::string& tree);

}  // namespace sluice::node
