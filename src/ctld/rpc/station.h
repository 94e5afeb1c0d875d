#pragma once

#include <functional>
#include <vector>

#include "common/auth/credential.h"
#include "ctld/rpc/site_config.h"
#include "ctld/rpc/transport.h"

namespace sluice::rpc {

// What a controller has whether it leads or not.
struct Station {
  // As they were at the start.
  const Settings settings;
  SiteConfig& config;
  Authenticator& authenticator;
  uid_t slurm_uid = 0;
  // All but `serve` and `serve_http`.
  Server::Options port;
  // Follows the log settings of a new configuration.
  std::function<void(const Settings&)> reopen_log;
};

}  // namespace sluice::rpc
