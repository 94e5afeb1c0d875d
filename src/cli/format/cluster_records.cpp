#include "cli/format/node_fields.h"
#include "cli/format/records.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Spec = v1::PartitionSpec;

std::string_view YesNo(bool yes) { return yes ? "YES" : "NO"; }

// A list of those allowed counts if there is one, and otherwise a list of those denied.
std::string Access(std::string_view subject, std::string_view allowed, std::string_view denied) {
  const bool denies = !denied.empty() && (allowed.empty() || EqualsIgnoringCase(allowed, "ALL"));
  return denies ? fmt::format("Deny{}={}", subject, denied)
                : fmt::format("Allow{}={}", subject, Or(allowed, "ALL"));
}

std::string MemoryLimit(std::string_view key, Mebibytes per_cpu, Mebibytes per_node) {
  if (per_cpu != 0) return fmt::format("{}PerCPU={}", key, per_cpu);
  return fmt::format("{}PerNode={}", key, per_node == 0 ? "UNLIMITED" : std::to_string(per_node));
}

std::string KeptForSystem(const v1::Node& node) {
  std::vector<std::string> items;
  if (const auto cores = node.core_spec_count())
    items.push_back(fmt::format("CoreSpecCount={}", cores));
  if (!node.cpu_spec_list().empty()) items.push_back("CPUSpecList=" + node.cpu_spec_list());
  if (const auto memory = node.mem_spec_limit())
    items.push_back(fmt::format("MemSpecLimit={}", memory));
  return Join(items, " ");
}

}  // namespace

std::string NodeRecord(const v1::Node& node, RecordStyle style) {
  const v1::Hardware& hardware = node.hardware();
  const v1::HostInfo& host = node.host();
  Record record(style);
  record.Line("NodeName={}", node.name());
  if (!host.arch().empty()) record.Extend(" Arch={}", host.arch());
  record.Extend(" CoresPerSocket={}", hardware.cores_per_socket());
  record.Line("CPUAlloc={} CPUEfctv={} CPUTot={} CPULoad={:.2f}", node.allocated_cpus(),
              node.effective_cpus(), hardware.cpus(), node.load().cpu_load());
  record.Line("AvailableFeatures={}", OrNull(node.available_features()));
  record.Line("ActiveFeatures={}", OrNull(node.active_features()));
  record.Line("Gres={}", OrNull(node.gres()));
  if (style.details) {
    record.Line("GresDrain=N/A");
    record.Line("GresUsed={}", GresUsedText(node));
  }
  record.Line("NodeAddr={} NodeHostName={}", node.address(), node.hostname());
  if (node.port() != 0) record.Extend(" Port={}", node.port());
  if (!host.version().empty()) record.Extend(" Version={}", host.version());
  record.Optional("OS", host.os());
  record.Line("RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards={}", hardware.memory(),
              node.allocated_memory(),
              node.has_load() ? std::to_string(node.load().free_memory()) : "N/A",
              hardware.sockets(), hardware.boards());
  if (const std::string kept = KeptForSystem(node); !kept.empty()) record.Line("{}", kept);
  record.Line("State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner={} MCS_label=N/A",
              CompleteState(node), hardware.threads_per_core(), hardware.tmp_disk(), node.weight(),
              node.has_owner_uid()
                  ? fmt::format("{}({})", UserName(node.owner_uid()), node.owner_uid())
                  : "N/A");
  record.Optional("Partitions", Join(node.partitions()));
  record.Line("BootTime={} SlurmdStartTime={}", ShowTime(host.boot_time(), "None"),
              ShowTime(host.daemon_start_time(), "None"));
  record.Line("LastBusyTime={} ResumeAfterTime={} SuspendTime=INFINITE",
              ShowTime(node.last_busy_time(), "Unknown"), ShowTime(node.resume_time(), "None"));
  record.Line("CfgTRES={}", ShowTres(node.configured_tres()));
  record.Line("AllocTRES={}", ShowTres(node.allocated_tres()));
  record.Line("CurrentWatts=0 AveWatts=0");
  if (!node.reason().empty()) {
    record.Line("Reason={} [{}@{}]", node.reason(), UserName(node.reason_uid()),
                ShowTime(node.reason_time(), "Unknown"));
  }
  record.Optional("Comment", node.comment());
  record.Optional("Extra", node.extra());
  record.Optional("ReservationName", node.reservation());
  return std::move(record).Finish();
}

std::string PartitionRecord(const v1::Partition& partition, RecordStyle style) {
  const Spec& spec = partition.spec();
  Record record(style);
  record.Line("PartitionName={}", spec.name());
  record.Line("AllowGroups={} {} {}", Or(spec.allow_groups(), "ALL"),
              Access("Accounts", spec.allow_accounts(), spec.deny_accounts()),
              Access("Qos", spec.allow_qos(), spec.deny_qos()));
  record.Line("AllocNodes={}", Or(spec.alloc_nodes(), "ALL"));
  if (!spec.alternate().empty()) record.Extend(" Alternate={}", spec.alternate());
  record.Extend(" Default={} QoS={}", YesNo(spec.is_default()), Or(spec.qos(), "N/A"));
  record.Line("DefaultTime={} DisableRootJobs={} Exclusive={} GraceTime={} Hidden={}",
              spec.has_default_time() ? FormatMinutes(spec.default_time()) : "NONE",
              YesNo(spec.disable_root_jobs()), ExclusiveText(spec), spec.grace_seconds(),
              YesNo(spec.hidden()));
  record.Line("MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={} MaxCPUsPerSocket={}",
              CountOrUnlimited(spec.max_nodes()), FormatMinutes(spec.max_time()), spec.min_nodes(),
              YesNo(spec.least_loaded()), CountOrUnlimited(spec.max_cpus_per_node()),
              CountOrUnlimited(spec.max_cpus_per_socket()));
  record.Line("Nodes={}", OrNull(spec.nodes()));
  record.Line("PriorityJobFactor={} PriorityTier={} RootOnly={} ReqResv={} OverSubscribe={}",
              spec.priority_job_factor(), spec.priority_tier(), YesNo(spec.root_only()),
              YesNo(spec.require_reservation()), OverSubscribeText(spec));
  record.Line("OverTimeLimit={} PreemptMode={}",
              spec.has_over_time_limit() ? CountOrUnlimited(spec.over_time_limit()) : "NONE",
              PreemptModeText(partition));
  record.Line("State={} TotalCPUs={} TotalNodes={} SelectTypeParameters={}", StateText(spec),
              partition.total_cpus(), partition.total_nodes(),
              ToUpper(Or(spec.select_type_parameters(), "NONE")));
  record.Line("JobDefaults={}", OrNull(JobDefaultsText(spec)));
  record.Line("{} {}",
              MemoryLimit("DefMem", spec.default_memory_per_cpu(), spec.default_memory_per_node()),
              MemoryLimit("MaxMem", spec.max_memory_per_cpu(), spec.max_memory_per_node()));
  record.Line("TRES={}", OrNull(ShowTres(partition.tres())));
  record.Optional("TRESBillingWeights", spec.billing_weights());
  return std::move(record).Finish();
}

}  // namespace sluice::cli
