// The Cluster service.
#pragma once

#include "ctld/rpc/backend.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::rpc {

// Refuses what takes a restart, and a submit filter that does not load.
Status CheckChange(const Settings& now, const Settings& next);

// Reads the configuration again, and tells `then` on the core's thread how that went.
void Reconfigure(Backend& backend, std::function<void(Turn&, Result<v1::ReconfigureReply>)> then);

}  // namespace sluice::rpc
