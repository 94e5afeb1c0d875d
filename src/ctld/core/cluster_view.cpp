#include "ctld/core/cluster_view.h"

#include "common/notation/hostlist.h"
#include "common/notation/time.h"
#include "ctld/core/job_listing.h"
#include "ctld/core/terms.h"

namespace sluice::core {
namespace {

using sched::Resources;

void DescribeUse(const State& state, NodeIndex index, v1::Node& out) {
  const NodeConfig& config = *state.inventory.nodes[index].config;
  const sched::Ledger::Node& live = state.ledger->node(index);
  Resources used = state.ledger->TypeOf(index).Capacity();
  used -= live.free;
  out.set_allocated_cpus(
      std::ranges::count_if(live.cpu_load, [](int32_t load) { return load > 0; }));
  out.set_allocated_memory(used[Resources::kMemory]);
  AddTres(*out.mutable_configured_tres(), "cpu", out.effective_cpus());
  AddTres(*out.mutable_configured_tres(), "mem", config.hardware.memory());
  AddTres(*out.mutable_configured_tres(), "billing", out.effective_cpus());
  AddTres(*out.mutable_allocated_tres(), "cpu", out.allocated_cpus());
  AddTres(*out.mutable_allocated_tres(), "mem", out.allocated_memory());

  for (size_t slot = 0; slot < config.gres.size(); ++slot) {
    const GresConfig& gres = config.gres[slot];
    v1::GresShare& share = *out.add_gres_used();
    share.set_name(gres.name);
    share.set_type(gres.type);
    share.set_count(used[Resources::kGres + slot]);
    IndexSet devices;
    for (const sched::Hold& hold : live.holds) {
      if (const auto held = hold.assignment.devices.find(slot);
          held != hold.assignment.devices.end())
        devices.Add(held->second);
    }
    for (const uint32_t device : devices.ToVector())
      share.add_devices(FirstDevice(config, slot) + device);
    AddGresTres(state.settings(), {gres.name, gres.type, gres.count},
                *out.mutable_configured_tres());
    AddGresTres(state.settings(), {gres.name, gres.type, share.count()},
                *out.mutable_allocated_tres());
  }
  for (const sched::Hold& hold : live.holds) {
    if (state.jobs.at(hold.tenant.job).status.completing()) out.set_completing(true);
    if (hold.tenant.rights.exclusive_user) out.set_owner_uid(hold.tenant.rights.user);
  }
}

v1::Node::State BaseState(const Node& node, const v1::Node& shown) {
  if (node.record.future()) return v1::Node::FUTURE;
  if (node.record.down() || node.IsRebooting()) return v1::Node::DOWN;
  if (node.record.incarnation().empty()) return v1::Node::UNKNOWN;
  if (shown.allocated_cpus() == 0) return v1::Node::IDLE;
  return shown.allocated_cpus() < shown.effective_cpus() ? v1::Node::MIXED : v1::Node::ALLOCATED;
}

void DescribeNode(const State& state, NodeIndex index, v1::Node& out) {
  const Node& node = state.inventory.nodes[index];
  const NodeConfig& config = *node.config;
  const records::NodeRecord& record = node.record;
  out.set_name(config.name);
  out.set_hostname(record.overrides().has_hostname() ? record.overrides().hostname()
                                                     : config.hostname);
  out.set_address(record.overrides().has_address() ? record.overrides().address() : config.address);
  out.set_port(config.port);
  *out.mutable_hardware() = config.hardware;
  out.set_effective_cpus(state.ledger->TypeOf(index).cpus);
  out.set_weight(node.weight());
  out.set_available_features(node.available_features());
  out.set_active_features(node.active_features());
  out.set_gres(config.gres_text);
  for (const Partition& partition : state.inventory.partitions) {
    if (partition.nodes.Contains(index)) out.add_partitions(partition.name());
  }

  DescribeUse(state, index, out);
  out.set_state(BaseState(node, out));
  out.set_drain(record.drain());
  out.set_fail(record.fail());
  out.set_not_responding(node.silent_since.has_value());
  out.set_invalid_registration(record.drain() &&
                               record.cause() == records::NodeRecord::INVALID_REGISTRATION);
  for (const Reservation& reservation : state.reservations) {
    if (!reservation.active || !reservation.claim.nodes.Contains(index)) continue;
    out.set_reservation(reservation.name());
    if (reservation.claim.maintenance) out.set_maintenance(true);
  }
  out.set_planned(out.state() == v1::Node::IDLE && out.reservation().empty() &&
                  state.planner->IsClaimed(index));
  out.set_reboot_requested(record.has_reboot() && !node.IsRebooting());
  out.set_reboot_issued(node.IsRebooting());
  out.set_dynamic(config.dynamic);
  out.set_core_spec_count(config.core_spec_count);
  out.set_cpu_spec_list(SystemCpus(config).ToString());
  out.set_mem_spec_limit(config.mem_spec_limit);
  out.set_reason(record.reason());
  out.set_reason_uid(record.reason_uid());
  out.set_reason_time(record.reason_time());
  out.set_comment(record.comment());
  out.set_extra(record.extra());
  out.set_resume_time(record.resume_time());
  out.set_last_busy_time(ToUnix(node.last_busy));
  if (record.has_host()) *out.mutable_host() = record.host();
  if (node.load) *out.mutable_load() = *node.load;
}

void DescribePartition(const Settings& settings, const Partition& partition, v1::Partition& out) {
  v1::PartitionSpec& spec = *out.mutable_spec() = partition.spec;
  spec.set_max_time(partition.max_time());
  spec.set_max_nodes(partition.max_nodes());
  if (!spec.has_max_cpus_per_node()) spec.set_max_cpus_per_node(kUnlimited);
  if (!spec.has_max_cpus_per_socket()) spec.set_max_cpus_per_socket(kUnlimited);
  if (!spec.has_disable_root_jobs()) spec.set_disable_root_jobs(settings.disable_root_jobs);
  spec.set_priority_job_factor(partition.job_factor());
  spec.set_priority_tier(partition.tier());
  spec.set_preempt_mode(PreemptModeOf(settings, partition));
  out.set_total_cpus(partition.cpus);
  out.set_total_nodes(partition.node_count);
  *out.mutable_tres() = partition.tres;
  out.set_gang(settings.preempt.gang);
}

}  // namespace

Result<v1::ClusterDescription> DescribeCluster(const State& state, const Caller& caller,
                                               const v1::DescribeRequest& request) {
  const Inventory& inventory = state.inventory;
  const auto is_private = [&](std::string_view what) {
    return !caller.is_operator && state.settings().private_data.Has(what);
  };
  if (is_private(request.without_nodes() ? "partitions" : "nodes"))
    return Refusal(Error::kAccessDenied).Hint("PrivateData hides this");

  v1::ClusterDescription description;
  NodeSet only_hidden = inventory.NoNodes();
  NodeSet visible = inventory.NoNodes();
  for (const Partition& partition : inventory.partitions) {
    const bool hidden = !request.all_partitions() && IsHidden(partition, caller);
    (hidden ? only_hidden : visible) |= partition.nodes;
    if (!hidden && !is_private("partitions"))
      DescribePartition(state.settings(), partition, *description.add_partitions());
  }
  if (request.without_nodes()) return description;

  NodeSet nodes = inventory.all;
  if (!request.nodes().empty()) {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(request.nodes()));
    nodes = inventory.NoNodes();
    for (const std::string& name : names) {
      if (const std::optional<NodeIndex> index = inventory.FindNode(name)) nodes.Add(*index);
    }
  }
  for (const NodeIndex index : nodes - (only_hidden - visible))
    DescribeNode(state, index, *description.add_nodes());
  return description;
}

v1::ConfigReply DescribeConfig(const State& state) {
  v1::ConfigReply reply;
  reply.set_load_time(ToUnix(state.config_time));
  std::vector<std::pair<std::string, std::string>> entries = DescribeSettings(state.settings());
  const auto insert_before = [&](std::string_view next, std::string key, std::string value) {
    const auto place =
        std::ranges::find_if(entries, [&](const auto& entry) { return entry.first >= next; });
    entries.emplace(place, std::move(key), std::move(value));
  };
  insert_before("Bu", "BOOT_TIME", FormatTime(state.boot_time));
  insert_before("No", "NEXT_JOB_ID", fmt::to_string(state.NextJobId()));
  for (auto& [key, value] : entries) {
    v1::ConfigReply::Entry& entry = *reply.add_entries();
    entry.set_key(std::move(key));
    entry.set_value(std::move(value));
  }
  return reply;
}

}  // namespace sluice::core
