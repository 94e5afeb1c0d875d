// Finds out by what means this node can hold jobs to what the configuration asks, and puts that in
// their plans.
#pragma once

#include <string>

#include "noded/cgroup/containment.h"
#include "noded/launch/job_environment.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

class Enforcer {
 public:
  // Enforces nothing.
  Enforcer() = default;

  // Readies the `tree` of the jobs' cgroups, if it is not empty, and logs what is not enforced.
  Enforcer(const Containment& containment, const Site& site, const std::string& tree);

  // `folder` is the attempt's in the spool.
  void Complete(const v1::Job& job, const Site& site, const std::string& folder, Plan& plan) const;

 private:
  void FindMeans(const CgroupSettings& wanted, const std::string& tree);
  void KeepRoom(const NodeConfig& node, const std::string& tree);
  void LogShortfalls(const CgroupSettings& wanted, const Site& site) const;

  Policy policy_;
  ContainerSettings container_{.enabled = false};
};

}  // namespace sluice::node
