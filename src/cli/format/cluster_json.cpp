// The nodes, partitions and reservations of sinfo and scontrol.
#include <algorithm>
#include <cmath>

#include "cli/format/json_records.h"
#include "cli/format/reservation_text.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

using v1::Node;
using Spec = v1::PartitionSpec;
using Measure = int64_t (*)(const Node&);

int64_t LoadPercent(const Node& node) { return std::llround(node.load().cpu_load() * 100); }

template <auto kGetter>
int64_t OfHardware(const Node& node) {
  return (node.hardware().*kGetter)();
}

std::string GresUsed(const Node& node) {
  return node.gres_used().empty() ? "" : GresUsedText(node);
}

std::string ReasonUser(const Node& node) {
  return node.reason().empty() ? "" : UserName(node.reason_uid());
}

std::pair<int64_t, int64_t> Extremes(const NodeGroup& group, Measure measure) {
  if (group.nodes.empty()) return {0, 0};
  const auto [least, most] =
      std::ranges::minmax(group.nodes, {}, [measure](const Node* node) { return measure(*node); });
  return {measure(*least), measure(*most)};
}

void WriteExtremes(const NodeGroup& group, Measure measure, JsonWriter& json) {
  const auto [least, most] = Extremes(group, measure);
  json.Integer("minimum", least);
  json.Integer("maximum", most);
}

void WriteTally(const Tally& tally, JsonWriter& json) {
  json.Integer("allocated", tally.allocated);
  json.Integer("idle", tally.idle);
  json.Integer("other", tally.other);
  json.Integer("total", tally.total());
}

void WriteGroupResources(const NodeGroup& group, JsonWriter& json) {
  json.OpenObject("cpus");
  WriteTally(CpuTally(group), json);
  WriteExtremes(group, OfHardware<&v1::Hardware::cpus>, json);
  json.OpenObject("load");
  WriteExtremes(group, LoadPercent, json);
  json.Close();
  json.OpenObject("per_node");
  json.Limit("max", group.partition->spec().max_cpus_per_node());
  json.Close();
  json.Close();

  const std::pair<std::string_view, Measure> ranges[] = {
      {"sockets", OfHardware<&v1::Hardware::sockets>},
      {"cores", OfHardware<&v1::Hardware::cores_per_socket>},
      {"threads", OfHardware<&v1::Hardware::threads_per_core>},
      {"disk", OfHardware<&v1::Hardware::tmp_disk>},
      {"weight", [](const Node& node) -> int64_t { return node.weight(); }},
  };
  for (const auto& [key, measure] : ranges) {
    json.OpenObject(key);
    WriteExtremes(group, measure, json);
    json.Close();
  }

  json.OpenObject("memory");
  WriteExtremes(group, OfHardware<&v1::Hardware::memory>, json);
  const auto [least, most] =
      Extremes(group, [](const Node& node) { return node.load().free_memory(); });
  const bool reported = std::ranges::any_of(group.nodes, &Node::has_load);
  json.OpenObject("free");
  json.NumberIf("minimum", reported, least);
  json.NumberIf("maximum", reported, most);
  json.Close();
  int64_t allocated = 0;
  for (const Node* node : group.nodes) allocated += node->allocated_memory();
  json.Integer("allocated", allocated);
  json.Close();
}

std::string_view Restriction(std::string_view list) {
  return EqualsIgnoringCase(list, "ALL") ? "" : list;
}

// Slurm's `memory_per_cpu` is an older key that has either amount.
void WriteMemoryLimit(Mebibytes per_cpu, Mebibytes per_node, JsonWriter& json) {
  json.Integer("memory_per_cpu", per_cpu != 0 ? per_cpu : per_node);
  json.NumberIf("partition_memory_per_cpu", per_cpu != 0, per_cpu);
  json.NumberIf("partition_memory_per_node", per_cpu == 0, per_node);
}

void WriteLimits(const Spec& spec, JsonWriter& json) {
  json.OpenObject("defaults");
  WriteMemoryLimit(spec.default_memory_per_cpu(), spec.default_memory_per_node(), json);
  spec.has_default_time() ? json.Limit("time", spec.default_time()) : json.Unset({"time"});
  json.Text("job", JobDefaultsText(spec));
  json.Close();
  json.OpenObject("maximums");
  json.Limit("cpus_per_node", spec.max_cpus_per_node());
  json.Limit("cpus_per_socket", spec.max_cpus_per_socket());
  WriteMemoryLimit(spec.max_memory_per_cpu(), spec.max_memory_per_node(), json);
  json.Limit("nodes", spec.max_nodes());
  const uint32_t shares = OverSubscribeText(spec) == "NO" ? 0 : spec.oversubscribe_count();
  json.Integer("shares", shares);
  json.OpenObject("oversubscribe");
  json.Integer("jobs", shares);
  json.List("flags", spec.oversubscribe() == Spec::OVERSUBSCRIBE_FORCE ? "force" : "");
  json.Close();
  json.Limit("time", spec.max_time());
  spec.has_over_time_limit() ? json.Limit("over_time_limit", spec.over_time_limit())
                             : json.Unset({"over_time_limit"});
  json.Close();
  json.OpenObject("minimums");
  json.Integer("nodes", spec.min_nodes());
  json.Close();
}

void WriteAccess(const Spec& spec, JsonWriter& json) {
  json.OpenObject("accounts");
  json.Text("allowed", Restriction(spec.allow_accounts()));
  json.Text("deny", spec.deny_accounts());
  json.Close();
  json.OpenObject("groups");
  json.Text("allowed", Restriction(spec.allow_groups()));
  json.Close();
  json.OpenObject("qos");
  json.Text("allowed", Restriction(spec.allow_qos()));
  json.Text("deny", spec.deny_qos());
  json.Text("assigned", spec.qos());
  json.Close();
  const std::pair<std::string_view, bool> flags[] = {
      {"DEFAULT", spec.is_default()},
      {"HIDDEN", spec.hidden()},
      {"NO_ROOT", spec.disable_root_jobs()},
      {"ROOT_ONLY", spec.root_only()},
      {"REQ_RESV", spec.require_reservation()},
      {"LLN", spec.least_loaded()},
      {"EXCLUSIVE_USER", spec.exclusive_user()},
  };
  json.OpenArray("flags");
  for (const auto& [name, holds] : flags) {
    if (holds) json.Text("", name);
  }
  json.Close();
}

}  // namespace

void WriteNode(const Node& node, JsonWriter& json) {
  const v1::Hardware& hardware = node.hardware();
  json.Text("name", node.name());
  json.Text("address", node.address());
  json.Text("hostname", node.hostname());
  json.Integer("port", node.port());
  json.Text("architecture", node.host().arch());
  json.Text("operating_system", node.host().os());
  json.Text("version", node.host().version());
  json.Number("boot_time", node.host().boot_time());
  json.Number("slurmd_start_time", node.host().daemon_start_time());
  json.Integer("boards", hardware.boards());
  json.Integer("sockets", hardware.sockets());
  json.Integer("cores", hardware.cores_per_socket());
  json.Integer("threads", hardware.threads_per_core());
  json.Integer("cpus", hardware.cpus());
  json.Integer("effective_cpus", node.effective_cpus());
  json.Integer("real_memory", hardware.memory());
  json.Integer("temporary_disk", hardware.tmp_disk());
  json.Integer("specialized_cores", node.core_spec_count());
  json.Text("specialized_cpus", node.cpu_spec_list());
  json.Integer("specialized_memory", node.mem_spec_limit());
  json.Integer("weight", node.weight());
  json.List("features", node.available_features());
  json.List("active_features", node.active_features());
  json.List("partitions", Join(node.partitions()));
  json.Text("gres", node.gres());
  json.Text("gres_drained", "N/A");
  json.Text("gres_used", GresUsed(node));
  json.Text("tres", ShowTres(node.configured_tres()));
  json.Text("tres_used", ShowTres(node.allocated_tres()));
  json.Integer("alloc_memory", node.allocated_memory());
  json.Integer("alloc_cpus", node.allocated_cpus());
  json.Integer("alloc_idle_cpus",
               node.effective_cpus() - std::min(node.allocated_cpus(), node.effective_cpus()));
  json.Integer("cpu_load", LoadPercent(node));
  json.NumberIf("free_mem", node.has_load(), node.load().free_memory());
  json.List("state", CompleteState(node), '+');
  json.Number("last_busy", node.last_busy_time());
  json.Text("owner", node.has_owner_uid() ? UserName(node.owner_uid()) : "");
  json.Text("comment", node.comment());
  json.Text("extra", node.extra());
  json.Text("reason", node.reason());
  json.Number("reason_changed_at", node.reason_time());
  json.Text("reason_set_by_user", ReasonUser(node));
  json.Number("resume_after", node.resume_time());
  json.Text("reservation", node.reservation());

  json.Blanks({"burstbuffer_network_address", "cluster_name", "gpu_spec", "instance_id",
               "instance_type", "mcs_label", "topology"});
  json.Zeros({"cpu_binding", "res_cores_per_gpu"});
  json.List("cert_flags", "");
  json.List("next_state_after_reboot", "INVALID");
  json.Limit("suspend_time", kUnlimited);
  json.Number("tls_cert_last_renewal", 0);
  json.OpenObject("energy");
  json.Zeros({"average_watts", "base_consumed_energy", "consumed_energy",
              "previous_consumed_energy", "last_collected"});
  json.Number("current_watts", 0);
  json.Close();
}

void WritePartition(const v1::Partition& partition, JsonWriter& json) {
  const Spec& spec = partition.spec();
  json.Text("name", spec.name());
  json.OpenObject("nodes");
  json.Text("allowed_allocation", Restriction(spec.alloc_nodes()));
  json.Text("configured", spec.nodes());
  json.Integer("total", partition.total_nodes());
  json.Close();
  WriteAccess(spec, json);
  json.Text("alternate", spec.alternate());
  json.OpenObject("tres");
  json.Text("billing_weights", spec.billing_weights());
  json.Text("configured", ShowTres(partition.tres()));
  json.Close();
  json.List("select_type", ToUpper(Or(spec.select_type_parameters(), "NONE")));
  json.OpenObject("cpus");
  json.List("task_binding", "");
  json.Integer("total", partition.total_cpus());
  json.Close();
  WriteLimits(spec, json);
  json.OpenObject("partition");
  json.Text("exclusive", ExclusiveText(spec));
  json.Text("oversubscribe", OverSubscribeText(spec));
  json.List("state", StateText(spec));
  json.Close();
  json.Integer("grace_time", spec.grace_seconds());
  const std::string mode = PreemptModeText(partition);
  json.List("preempt_mode", mode == "OFF" ? "DISABLED" : mode);
  json.OpenObject("priority");
  json.Integer("job_factor", spec.priority_job_factor());
  json.Integer("tier", spec.priority_tier());
  json.Close();
  json.Blanks({"cluster", "node_sets", "topology"});
  json.Unset({"suspend_time"});
  json.OpenObject("timeouts");
  json.Unset({"resume", "suspend"});
  json.Close();
}

void WriteNodeGroup(const NodeGroup& group, JsonWriter& json) {
  const Node& sample = group.nodes.empty() ? Node::default_instance() : *group.nodes.front();
  json.Integer("port", sample.port());
  json.OpenObject("node");
  json.List("state", CompleteState(sample), '+');
  json.Close();
  json.OpenObject("nodes");
  WriteTally(NodeTally(group), json);
  json.List("hostnames", "");
  json.List("addresses", "");
  json.OpenArray("nodes");
  for (const Node* node : group.nodes) json.Text("", node->name());
  json.Close();
  json.Close();
  WriteGroupResources(group, json);
  json.OpenObject("features");
  json.Text("total", sample.available_features());
  json.Text("active", sample.active_features());
  json.Close();
  json.OpenObject("gres");
  json.Text("total", sample.gres());
  json.Text("used", GresUsed(sample));
  json.Close();
  json.Blanks({"cluster"});
  json.Text("comment", sample.comment());
  json.Text("extra", sample.extra());
  json.OpenObject("reason");
  json.Text("description", sample.reason());
  json.Integer("time", sample.reason_time());
  json.Close();
  json.Text("reservation", sample.reservation());
  json.Text("reason_set_by_user", ReasonUser(sample));
  json.OpenObject("resource_spec");
  json.Text("cpus", sample.cpu_spec_list());
  json.Integer("memory", sample.mem_spec_limit());
  json.Close();
  json.OpenObject("partition");
  WritePartition(*group.partition, json);
  json.Close();
}

void WriteReservation(const v1::Reservation& reservation, JsonWriter& json) {
  json.Text("name", reservation.name());
  json.Text("accounts", reservation.accounts());
  json.Blanks({"burst_buffer"});
  json.Integer("core_count", reservation.core_count());
  json.OpenArray("core_specializations");
  for (const v1::Reservation::Part& part : reservation.parts()) {
    json.OpenObject();
    json.Text("node", part.node());
    json.Text("core", part.core_ids());
    json.Close();
  }
  json.Close();
  json.Number("start_time", reservation.start_time());
  json.Number("end_time", reservation.end_time());
  json.Text("features", reservation.features());
  const std::string flags = ReservationFlags(reservation);
  json.OpenArray("flags");
  for (const std::string_view flag : SplitList(flags)) json.Text("", SplitOnce(flag, '=').first);
  json.Close();
  json.Text("groups", reservation.groups());
  json.Text("licenses", reservation.licenses());
  json.Zeros({"max_start_delay"});
  json.Integer("node_count", reservation.node_count());
  json.Text("node_list", reservation.nodes());
  json.Text("partition", reservation.partition());
  json.OpenObject("purge_completed");
  json.NumberIf("time", reservation.purge_seconds() != 0, reservation.purge_seconds());
  json.Close();
  json.Text("qos", reservation.qos());
  json.Text("tres", ShowTres(reservation.tres()));
  json.Text("users", reservation.users());
}

}  // namespace sluice::cli
