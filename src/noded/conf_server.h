// The configuration of a host that has none of its own: `sluiced --conf-server`.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "common/config/settings.h"

namespace sluice::node {

// By the path from slurm.conf's folder.
using ConfigTexts = std::map<std::string, std::string>;

// From "HOST[:PORT]", where an IPv6 address is in brackets.
Result<std::pair<std::string, uint16_t>> ParseServer(std::string_view text);

// Replaces all that `folder` holds in one step, with a link slurm.key to `key_file`.
Status WriteConfigFolder(const ConfigTexts& texts, const std::string& key_file,
                         const std::string& folder);

class ConfServer {
 public:
  struct Options {
    // Tried in turn; with commas between them.
    std::string servers;
    // Used if it exists, and munge otherwise.
    std::string key_file;
    // Whom the controller may run as, besides root and this daemon's user.
    std::string slurm_user;
    // If it is given, the servers speak TLS, with a certificate from this authority.
    std::string ca_file;
  };

  // Loads the slurm.conf at a path, and says in which folder its copy is to be kept.
  using Trial = std::function<Result<std::string>(const std::string& path)>;

  explicit ConfServer(Options options) : options_(std::move(options)) {}

  // Fetches the files, and keeps them unless the trial fails. Says whether they have changed.
  Result<bool> Refresh(const Trial& trial);

  // Falls back on what an earlier run has fetched from the same servers since the host booted.
  bool Recall(const Trial& trial);

  // Of the copy of slurm.conf.
  std::string path() const { return folder_ + "/slurm.conf"; }

 private:
  Result<ConfigTexts> Fetch() const;
  Result<ConfigTexts> FetchFrom(std::string_view server, AuthType type) const;

  const Options options_;
  ConfigTexts texts_;
  std::string folder_;
};

}  // namespace sluice::node
