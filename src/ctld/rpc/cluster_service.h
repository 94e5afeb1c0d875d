// The Cluster service.
#pragma once

#include "ctld/rpc/backend.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::rpc {

// Reads the configuration again, and tells `then` on the core's thread how that went.
void Reconfigure(Backend& backend, std::function<void(Turn&, Result<v1::ReconfigureReply>)> then);

}  // namespace sluice::rpc
