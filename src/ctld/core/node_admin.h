#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::core {

// Changes all the nodes or none.
Status UpdateNodes(State& state, const Caller& caller, const v1::UpdateNodesRequest& request);

}  // namespace sluice::core
