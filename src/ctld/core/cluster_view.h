// Nodes, partitions and settings as callers see them. A node's state is derived here from its
// facts.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::core {

Result<v1::ClusterDescription> DescribeCluster(const State& state, const Caller& caller,
                                               const v1::DescribeRequest& request);

v1::ConfigReply DescribeConfig(const State& state);

}  // namespace sluice::core
