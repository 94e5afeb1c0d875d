// What slurm.conf says about the controller's port.
#pragma once

#include "common/config/settings.h"
#include "ctld/rpc/transport.h"

namespace sluice::rpc {

// All but `serve` and `serve_http`. It reads the key for TLS, so it needs root's rights still.
Result<Server::Options> ServerOptions(const Settings& settings, const ControllerHost& self);

}  // namespace sluice::rpc
