#include "ctld/core/topology.h"

#include "common/notation/hostlist.h"

namespace sluice::core {
namespace {

sched::Switch Build(const Config& config, const Inventory& inventory, const SwitchConfig& own) {
  sched::Switch built{inventory.NoNodes()};
  for (const std::string& name : own.nodes) {
    if (const std::optional<NodeIndex> node = inventory.FindNode(name)) built.nodes.Add(*node);
  }
  for (const std::string& name : own.switches) {
    const sched::Switch child =
        Build(config, inventory, *std::ranges::find(config.switches, name, &SwitchConfig::name));
    built.nodes |= child.nodes;
    built.level = std::max(built.level, child.level + 1);
  }
  return built;
}

}  // namespace

std::vector<sched::Switch> BuildSwitches(const Config& config, const Inventory& inventory) {
  std::vector<sched::Switch> switches;
  for (const SwitchConfig& own : config.switches) switches.push_back(Build(config, inventory, own));
  return switches;
}

std::string TopologyAddress(const State& state, NodeIndex node) {
  std::map<uint32_t, std::vector<std::string>, std::greater<>> by_level;
  for (size_t i = 0; i < state.switches.size(); ++i) {
    const sched::Switch& above = state.switches[i];
    if (above.nodes.Contains(node)) by_level[above.level].push_back(state.config->switches[i].name);
  }
  std::string address;
  for (const auto& [level, names] : by_level) address += FoldHostlist(names) + ".";
  return address.empty() ? address : address + state.inventory.nodes[node].name();
}

}  // namespace sluice::core
