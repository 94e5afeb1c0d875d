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
  // Fetch the configuration from there, where the controller runs as root or as `slurm_user`.
  std::string conf_server;
  std::string slurm_user = "slurm";
  // Fetch it over TLS, trusting this authority.
  std::string ca_file;
  // Join without a line in slurm.conf, as detected and as `node_words` say.
  bool joins = false;
  std::string node_words;
  // The cgroup that is delegated for jobs. Without one they go beside the daemon's own.
  std::string cgroup;
};

// Returns when the daemon is told to stop. Jobs go on without it.
Status RunDaemon(const DaemonOptions& options);

// Prints the node's generic resources with their device files, as the daemon would find them.
Status PrintGres(const DaemonOptions& options);

}  // namespace sluice::node
