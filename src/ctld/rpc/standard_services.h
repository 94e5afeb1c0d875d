// gRPC's own services, health and reflection, which need no credential. Those that come with grpc++
// know nothing of services that are served as bytes.
#pragma once

#include <string>
#include <vector>

#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// Returns whether the call was for one of them. `services` are the API's: "sluice.v1.Jobs".
bool ServeStandard(Backend& backend, const std::vector<std::string>& services, const CallPtr& call);

}  // namespace sluice::rpc
