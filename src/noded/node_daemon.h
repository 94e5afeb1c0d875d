// sluiced at work.
#pragma once

#include <string>

#include "common/base/result.h"

namespace sluice::node {

struct DaemonOptions {
  std::string config_file;
  std::string node;
  std::string log_file;
  bool foreground = false;
  bool verbose = false;
  // Tell the controller that the machine has just booted.
  bool rebooted = false;
  // Run no jobs, and only sign for the commands on this host.
  bool login = false;
};

// Returns when the daemon is told to stop. Jobs go on without it.
Status RunDaemon(const DaemonOptions& options);

// Prints the node's generic resources with their device files, as the daemon would find them.
Status PrintGres(const DaemonOptions& options);

}  // namespace sluice::node
