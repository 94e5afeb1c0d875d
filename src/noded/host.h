// What the daemon finds out about the machine that it runs on.
#pragma once

#include <string>

#include "common/base/result.h"
#include "common/config/config.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice::node {

// Through hwloc, which the SlurmdParameters l3cache_as_socket and numa_node_as_socket steer.
Result<v1::Hardware> DetectHardware(const Settings& settings);

v1::HostInfo DescribeHost();
v1::HostLoad MeasureLoad(const Settings& settings);
std::string Hostname();

// The node that runs on the host called `hostname`, when none is named.
Result<std::string> NodeOnHost(const Config& config, std::string_view hostname);

}  // namespace sluice::node
