// The variables that a batch script, a Prolog and an Epilog see. Each is "NAME=value".
#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

// The node that a job is launched on.
struct Site {
  const Settings& settings;
  const NodeConfig& node;
  std::string hostname;
};

// What was submitted, less what describes a job that it was submitted from, and Slurm's variables.
std::vector<std::string> ScriptEnvironment(const v1::NodeOrder::Launch& launch, const Site& site);

// Holds nothing of the submitter's environment, since these programs run as root.
std::vector<std::string> HookEnvironment(const v1::Job& job, const Site& site);

}  // namespace sluice::node
