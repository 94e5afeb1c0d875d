// A job's or a step's share of this node, in the kernel's terms.
#pragma once

#include "common/config/config.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

// Looks at the node's device files. One that a unit of the share has too is not withheld.
Allotment AllotmentOf(const v1::NodeShare& share, const NodeConfig& node);

}  // namespace sluice::node
