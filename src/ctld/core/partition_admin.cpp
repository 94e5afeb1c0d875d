#include "ctld/core/partition_admin.h"

#include "common/base/strings.h"
#include "ctld/core/account_setup.h"
#include "ctld/core/reservation_upkeep.h"

namespace sluice::core {
namespace {

// "+n1,-n[3-4]" changes `present`; a list without signs replaces it.
Result<std::string> NewNodes(const Inventory& inventory, NodeSet present, std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::string(text);
  while (!text.empty()) {
    const size_t end = std::min(text.find(",+"), text.find(",-"));
    ASSIGN_OR_RETURN(const NodeSet named, inventory.Resolve(text.substr(
                                              1, end == std::string_view::npos ? end : end - 1)));
    present = text.starts_with('+') ? present | named : present - named;
    text = end == std::string_view::npos ? "" : text.substr(end + 1);
  }
  return inventory.Fold(present);
}

Result<Partition> Revise(const State& state, const Partition& present,
                         const v1::PartitionSpec& changes) {
  const Inventory& inventory = state.inventory;
  if (!changes.qos().empty() && BookOf(state).FindQos(ToLower(changes.qos())) == nullptr)
    return Refusal(Error::kInvalidQos).Hint("`sacctmgr show qos` lists them");
  v1::PartitionSpec spec = present.spec;
  spec.MergeFrom(changes);
  ASSIGN_OR_RETURN(*spec.mutable_nodes(), NewNodes(inventory, present.nodes, spec.nodes()));
  // A shorter MaxTime pulls the default down with it, but a default beyond it is a mistake.
  if (spec.has_max_time() && spec.default_time() > spec.max_time()) {
    if (changes.has_default_time())
      return Refusal(Error::kInvalidTimeLimit).Hint("DefaultTime is longer than MaxTime");
    spec.set_default_time(spec.max_time());
  }
  if (spec.priority_tier() > UINT16_MAX || spec.priority_job_factor() > UINT16_MAX) {
    return Refusal(Error::kInvalidRequest).Hint("a partition's priorities go up to {}", UINT16_MAX);
  }
  return inventory.MakePartition(std::move(spec));
}

void SavePartitions(State& state, const std::vector<Partition>& partitions) {
  records::PartitionChanges record;
  record.mutable_configured()->Assign(state.config->partitions.begin(),
                                      state.config->partitions.end());
  for (const Partition& partition : partitions) *record.add_current() = partition.spec;
  state.Save(RecordKind::kPartitions, "", record);
}

void Commit(State& state, const Caller& caller, const v1::PartitionSpec& changes) {
  for (Partition& partition : state.inventory.partitions) {
    if (changes.is_default() && partition.name() != changes.name())
      partition.spec.clear_is_default();
  }
  SavePartitions(state, state.inventory.partitions);
  state.Log("{} changed partition {}", caller.user, changes.name());
  InstallReservations(state);
  ReinstallAccounts(state, CurrentAccounts(state));
}

Result<size_t> PositionOf(const State& state, const Caller& caller, const std::string& name) {
  if (!caller.is_admin) return Refusal(Error::kInvalidUser);
  const Partition* partition = state.inventory.FindPartition(name);
  if (partition == nullptr)
    return Refusal(Error::kInvalidPartition).Hint("there is no partition {}", name);
  return size_t{state.inventory.IndexOf(*partition)};
}

}  // namespace

Status CreatePartition(State& state, const Caller& caller, const v1::PartitionSpec& spec) {
  if (!caller.is_admin) return Refusal(Error::kInvalidUser);
  const std::string& name = spec.name();
  if (name.empty() || name.find_first_of(", \t\n") != std::string::npos ||
      EqualsIgnoringCase(name, "DEFAULT")) {
    return Refusal(Error::kInvalidPartition)
        .Hint("a partition's name is one word, and not DEFAULT");
  }
  if (state.inventory.FindPartition(name) != nullptr)
    return Refusal(Error::kInvalidPartition).Hint("partition {} exists already", name);
  ASSIGN_OR_RETURN(Partition partition, Revise(state, {.nodes = state.inventory.NoNodes()}, spec));
  state.inventory.partitions.push_back(std::move(partition));
  Commit(state, caller, spec);
  return {};
}

Status UpdatePartition(State& state, const Caller& caller, const v1::PartitionSpec& changes) {
  ASSIGN_OR_RETURN(const size_t position, PositionOf(state, caller, changes.name()));
  Partition& partition = state.inventory.partitions[position];
  ASSIGN_OR_RETURN(partition, Revise(state, partition, changes));
  Commit(state, caller, changes);
  return {};
}

Status DeletePartition(State& state, const Caller& caller, const v1::PartitionSpec& named) {
  ASSIGN_OR_RETURN(const size_t position, PositionOf(state, caller, named.name()));
  for (const auto& [id, job] : state.jobs) {
    if (!job.IsDone() && ListContains(job.status.partition(), named.name())) {
      return Refusal(Error::kPartitionInUse).Hint("job {} is in it", Label(job));
    }
  }
  for (const Reservation& reservation : state.reservations) {
    if (reservation.stated().partition() == named.name())
      return Refusal(Error::kPartitionInUse).Hint("reservation {} is in it", reservation.name());
  }
  state.inventory.partitions.erase(state.inventory.partitions.begin() +
                                   static_cast<ptrdiff_t>(position));
  v1::PartitionSpec only_name;
  only_name.set_name(named.name());
  Commit(state, caller, only_name);
  return {};
}

Status CarryOverPartitions(State& state, Inventory& next) {
  const Inventory& present = state.inventory;
  std::vector<Partition> partitions;
  for (const Partition& partition : present.partitions) {
    v1::PartitionSpec spec = partition.spec;
    const auto configured =
        std::ranges::find(state.config->partitions, spec.name(), &v1::PartitionSpec::name);
    if (configured != state.config->partitions.end() &&
        *present.Resolve(configured->nodes()) == partition.nodes) {
      spec.set_nodes(configured->nodes());
    } else {
      NodeSet kept = partition.nodes;
      for (const NodeIndex index : partition.nodes) {
        if (!next.FindNode(present.nodes[index].name())) kept.Remove(index);
      }
      spec.set_nodes(present.Fold(kept));
    }
    ASSIGN_OR_RETURN(partitions.emplace_back(), next.MakePartition(std::move(spec)));
  }
  next.partitions = std::move(partitions);
  SavePartitions(state, next.partitions);
  return {};
}

void RestorePartitions(const Config& config, const std::string& record, Inventory& inventory) {
  records::PartitionChanges changes;
  const auto bytes = [](const v1::PartitionSpec& spec) { return spec.SerializeAsString(); };
  if (!changes.ParseFromString(record) ||
      !std::ranges::equal(changes.configured(), config.partitions, {}, bytes, bytes))
    return;
  std::vector<Partition> partitions;
  for (const v1::PartitionSpec& spec : changes.current()) {
    Result<Partition> partition = inventory.MakePartition(spec);
    if (!partition.ok()) return;
    partitions.push_back(*std::move(partition));
  }
  inventory.partitions = std::move(partitions);
}

}  // namespace sluice::core
