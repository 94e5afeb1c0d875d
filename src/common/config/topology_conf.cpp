// The switches of topology/tree.
#include <algorithm>
#include <map>
#include <set>

#include "common/config/node_lines.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"

namespace sluice::conf {
namespace {

Status ParseNames(std::string_view text, std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(names, ExpandHostlist(text));
  return {};
}

constexpr Key<SwitchConfig> kKeys[] = {
    {"LinkSpeed", kSet<&SwitchConfig::link_speed>},
    {"Nodes", kRead<ParseNames, &SwitchConfig::nodes>},
    {"Switches", kRead<ParseNames, &SwitchConfig::switches>},
    {"SwitchName", kSet<&SwitchConfig::name>},
};

Status AddSwitch(const Line& line, Config& config) {
  SwitchConfig added;
  RETURN_IF_REFUSED(ApplyLine(line, kKeys, added));
  if (added.name.empty() || added.nodes.empty() == added.switches.empty()) {
    return Invalid("a switch needs a SwitchName, and either Nodes or Switches");
  }
  if (std::ranges::count(config.switches, added.name, &SwitchConfig::name) > 0) {
    return Invalid("switch {} is defined twice", added.name);
  }
  // Sites leave retired nodes in this file.
  const size_t unknown = std::erase_if(
      added.nodes, [&](const std::string& node) { return !FindNode(config, node).has_value(); });
  if (unknown > 0) {
    config.settings.warnings.push_back(
        fmt::format("{}: ignoring {} nodes that are not in slurm.conf", line.Place(), unknown));
  }
  config.switches.push_back(std::move(added));
  return {};
}

// In a fat tree a switch or a node hangs under several others. The first stands for them all.
Status MakeForest(std::vector<SwitchConfig>& switches) {
  std::set<std::string> names;
  for (const SwitchConfig& each : switches) names.insert(each.name);
  std::set<std::string> placed_nodes;
  std::map<std::string, std::string> parents;
  for (SwitchConfig& each : switches) {
    for (const std::string& child : each.switches) {
      if (!names.contains(child)) return Invalid("switch {} is not defined", child);
    }
    std::erase_if(each.nodes, [&](const auto& node) { return !placed_nodes.insert(node).second; });
    std::erase_if(each.switches,
                  [&](const auto& child) { return !parents.emplace(child, each.name).second; });
  }
  for (const std::string& name : names) {
    size_t depth = 0;
    for (auto at = parents.find(name); at != parents.end(); at = parents.find(at->second)) {
      if (++depth > names.size()) return Invalid("switch {} is beneath itself", at->first);
    }
  }
  return {};
}

}  // namespace

Status ReadTopologyConf(const Files& files, Config& config) {
  if (!config.settings.topology_tree) return {};
  const std::string path = Beside(config.settings.path, "topology.conf");
  if (!files.Exists(path)) {
    config.settings.warnings.push_back(
        fmt::format("{} is missing, so there are no switches", path));
    return {};
  }
  RETURN_IF_REFUSED(ReadLines(files, path, config.settings.cluster_name,
                              [&](const Line& line) { return AddSwitch(line, config); }));
  return files.Judge({.file = path}, MakeForest(config.switches));
}

}  // namespace sluice::conf
