// Where the daemon's configuration comes from: a file or the controller, and for a node that is in
// neither's slurm.conf, its own hardware or the controller's record of it.
#pragma once

#include <optional>
#include <string>

#include "common/daemon/process.h"
#include "noded/conf_server.h"
#include "noded/node_daemon.h"
#include "noded/setup.h"

namespace sluice::node {

class ConfigSource {
 public:
  // In the foreground this waits for a controller that it cannot do without, or for a signal to
  // stop. It may start threads.
  static Result<ConfigSource> Open(const DaemonOptions& options, const Signals& signals);

  bool is_fetched() const { return server_.has_value(); }

  // Says whether fetched files have changed. A failure is logged, and leaves the old ones.
  bool Refresh();

  Result<Settings> ReadSettings() const { return LoadSettings(path_); }
  Result<Setup> ReadSetup() { return ReadSetup(path_); }

  // What the node joins by, as of the last ReadSetup. Empty without -Z.
  std::string joining_line() const { return options_.joins ? line_ : ""; }

 private:
  explicit ConfigSource(const DaemonOptions& options) : options_(options), name_(options.node) {}

  Status Fetch(const Signals& signals);
  Result<Setup> ReadSetup(const std::string& path);
  ConfServer::Trial Trial();

  const DaemonOptions& options_;
  std::optional<ConfServer> server_;
  std::string path_;
  std::string name_;
  // For a node that slurm.conf lacks.
  std::string line_;
};

}  // namespace sluice::node
