// The switches of topology/tree.
#pragma once

#include <string>
#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

// In the order of `config.switches`.
std::vector<sched::Switch> BuildSwitches(const Config& config, const Inventory& inventory);

// The switches above a node from the top down, and then the node: "top.left.n1". Empty if the node
// is under none.
std::string TopologyAddress(const State& state, NodeIndex node);

}  // namespace sluice::core
