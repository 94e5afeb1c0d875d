// The part of the configuration that concerns one node, with what the node finds on its machine.
#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "noded/cgroup/containment.h"
#include "noded/host/health_schedule.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

struct Setup {
  // With %n and %h filled in.
  Settings settings;
  // With the device files that AutoDetect has found.
  NodeConfig node;
  Containment containment;
  HealthSchedule health;
  // These two are what the node registers with.
  v1::Hardware hardware;
  std::vector<v1::GresShare> devices;
  // For the log.
  std::vector<std::string> remarks;
};

Result<Setup> SetupOf(Config config, const std::string& name);

// Whether the way to the controller has changed, or anything that it judges a registration by.
bool CallsForRegistration(const Setup& before, const Setup& after);

}  // namespace sluice::node
