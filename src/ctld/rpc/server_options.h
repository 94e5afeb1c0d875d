// What slurm.conf says about the controller's port.
#pragma once

#include "common/config/settings.h"
#include "ctld/rpc/transport.h"

namespace sluice::rpc {

// All but `serve` and `serve_http`. This reads the key for TLS, so it comes before root's rights go.
Result<Server::Options> ServerOptions(const Settings& settings, const ControllerHost& self);

}  // namespace sluice::rpc
