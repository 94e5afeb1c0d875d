#include "ctld/core/inventory.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/tres.h"

namespace sluice::core {

Result<Inventory> Inventory::Create(const Config& config) {
  Inventory inventory;
  inventory.config_ = &config;
  inventory.all = NodeSet(config.nodes.size());
  for (const NodeConfig& node : config.nodes) {
    if (node.gres.size() > sched::kMaxGresKinds) {
      return Refusal(Error::kInvalidConfig,
                     fmt::format("node {} has {} kinds of generic resources, and {} are the most",
                                 node.name, node.gres.size(), sched::kMaxGresKinds));
    }
    for (const GresConfig& gres : node.gres) {
      inventory.symbols_.try_emplace(gres.name, inventory.symbols_.size());
      inventory.symbols_.try_emplace(gres.type, inventory.symbols_.size());
    }
    inventory.all.Add(inventory.nodes.size());
    inventory.node_indexes_.emplace(node.name, inventory.nodes.size());
    inventory.nodes.push_back({.config = &node});
    inventory.total_cpus += node.hardware.cpus();
  }
  for (const auto& [name, total] : config.settings.licenses) {
    const auto index = static_cast<NodeIndex>(inventory.nodes.size() + inventory.licenses.size());
    inventory.licenses.emplace(name, LicensePool{index, total});
  }
  for (const v1::PartitionSpec& spec : config.partitions) {
    ASSIGN_OR_RETURN(Partition partition, inventory.MakePartition(spec));
    inventory.partitions.push_back(std::move(partition));
  }
  return inventory;
}

std::optional<NodeIndex> Inventory::FindNode(const std::string& name) const {
  const auto found = node_indexes_.find(name);
  return found == node_indexes_.end() ? std::nullopt : std::optional(found->second);
}

const Partition* Inventory::FindPartition(std::string_view name) const {
  const auto found = std::ranges::find(partitions, name, &Partition::name);
  return found == partitions.end() ? nullptr : &*found;
}

const Partition* Inventory::DefaultPartition() const {
  const auto found = std::ranges::find_if(
      partitions, [](const Partition& partition) { return partition.spec.is_default(); });
  return found == partitions.end() ? nullptr : &*found;
}

Result<NodeSet> Inventory::Resolve(std::string_view hostlist) const {
  NodeSet set = NoNodes();
  if (hostlist.empty()) return set;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> indexes, ResolveNodeNames(*config_, hostlist));
  for (const uint32_t index : indexes) set.Add(index);
  return set;
}

std::string Inventory::Fold(const NodeSet& set) const {
  std::vector<std::string> names;
  for (const NodeIndex index : set) names.push_back(nodes[index].name());
  return FoldHostlist(names);
}

std::string Inventory::Fold(const sched::Placement& placement) const {
  std::vector<std::string> names;
  for (const sched::Grant& grant : placement.grants) names.push_back(nodes[grant.node].name());
  return FoldHostlist(names);
}

Result<Partition> Inventory::MakePartition(v1::PartitionSpec spec) const {
  Partition partition{.spec = std::move(spec)};
  ASSIGN_OR_RETURN(partition.nodes, Resolve(partition.spec.nodes()));
  partition.spec.set_nodes(Fold(partition.nodes));
  if (partition.spec.has_qos()) partition.spec.set_qos(ToLower(partition.spec.qos()));
  Mebibytes memory = 0;
  for (const NodeIndex index : partition.nodes) {
    ++partition.node_count;
    partition.cpus += nodes[index].config->hardware.cpus();
    memory += nodes[index].config->hardware.memory();
  }
  AddTres(partition.tres, "cpu", partition.cpus);
  AddTres(partition.tres, "mem", memory);
  AddTres(partition.tres, "node", partition.node_count);
  AddTres(partition.tres, "billing", partition.cpus);
  for (const NodeIndex index : partition.nodes) {
    for (const GresConfig& gres : nodes[index].config->gres) {
      AddGresTres(config_->settings, {gres.name, gres.type, gres.count}, partition.tres);
    }
  }
  partition.billing_weights = ParseBillingWeights(partition.spec.billing_weights());
  ApplyBilling(config_->settings, partition, partition.tres);
  return partition;
}

void Inventory::IndexFeatures() {
  features.clear();
  for (const NodeIndex index : all) {
    const Node& node = nodes[index];
    for (const std::string_view name : SplitList(node.available_features())) {
      NodeSet& having = features.try_emplace(std::string(name), nodes.size()).first->second;
      having.Set(index, ListContains(node.active_features(), name));
    }
  }
}

sched::Symbol Inventory::SymbolOf(std::string_view name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? UINT32_MAX : found->second;
}

sched::NodeType Inventory::TypeOf(const NodeConfig& node) const {
  const v1::Hardware& hardware = node.hardware;
  const Settings& settings = config_->settings;
  const uint32_t sockets = std::max(hardware.sockets(), 1U);
  const uint32_t cores = std::max(sockets * hardware.cores_per_socket(), 1U);
  // CPUs= may count cores on a node that has threads, and then the threads are not scheduled.
  const uint32_t threads = std::max(hardware.cpus() / cores, 1U);
  sched::NodeType type{.cpus = hardware.cpus() - static_cast<uint32_t>(SystemCpus(node).size()),
                       .sockets = sockets,
                       .threads_per_core = threads,
                       .memory = std::max<Mebibytes>(hardware.memory() - node.mem_spec_limit, 0),
                       .memory_is_consumable = settings.memory_is_consumable};
  if (settings.allocation_unit == AllocationUnit::kCore) type.unit = threads;
  if (settings.allocation_unit == AllocationUnit::kSocket)
    type.unit = std::max(hardware.cpus() / sockets, 1U);
  for (const GresConfig& gres : node.gres) {
    type.gres.push_back({SymbolOf(gres.name), SymbolOf(gres.type), gres.count, !gres.no_consume,
                         !gres.files.empty()});
  }
  return type;
}

uint32_t FirstDevice(const NodeConfig& node, size_t slot) {
  uint32_t first = 0;
  for (size_t i = 0; i < slot; ++i) {
    if (node.gres[i].name == node.gres[slot].name) first += node.gres[i].files.size();
  }
  return first;
}

}  // namespace sluice::core
