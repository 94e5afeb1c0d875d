#pragma once

#include <string>

#include "common/config/config.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::core {

// Empty if the node has what the configuration says. Else both numbers, and the corrected line.
std::string HardwareComplaint(const Settings& settings, const NodeConfig& node,
                              const v1::Registration& registration);

}  // namespace sluice::core
