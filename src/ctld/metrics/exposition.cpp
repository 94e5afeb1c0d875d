#include "ctld/metrics/exposition.h"

#include <google/protobuf/stubs/common.h>

namespace sluice::metrics {
namespace {

using v1::Node;

constexpr int64_t kMebibyte = 1 << 20;

template <typename Subject>
struct Gauge {
  std::string_view name;
  std::string_view help;
  uint64_t (*value)(const Subject&);
};

// clang-format off
template <v1::JobState kState>
uint64_t InState(const JobTally& tally) { return tally.by_state[kState]; }
template <uint64_t JobTally::*kMember>
uint64_t Tallied(const JobTally& tally) { return tally.*kMember; }

constexpr Gauge<JobTally> kJobGauges[] = {
    {"", "Jobs in the queue", Tallied<&JobTally::all>},
    {"_pending", "Jobs that wait", InState<v1::JOB_PENDING>},
    {"_hold", "Jobs that are held", Tallied<&JobTally::held>},
    {"_running", "Jobs that run", InState<v1::JOB_RUNNING>},
    {"_suspended", "Jobs that are suspended", InState<v1::JOB_SUSPENDED>},
    {"_completing", "Ended jobs that are still on a node", InState<v1::JOB_COMPLETING>},
    {"_started", "Jobs in the queue that have started", Tallied<&JobTally::started>},
    {"_finished", "Jobs in the queue that have ended", Tallied<&JobTally::finished>},
    {"_completed", "Of those, COMPLETED", InState<v1::JOB_COMPLETED>},
    {"_cancelled", "Of those, CANCELLED", InState<v1::JOB_CANCELLED>},
    {"_failed", "Of those, FAILED", InState<v1::JOB_FAILED>},
    {"_timeout", "Of those, TIMEOUT", InState<v1::JOB_TIMEOUT>},
    {"_node_failed", "Of those, NODE_FAIL", InState<v1::JOB_NODE_FAIL>},
    {"_preempted", "Of those, PREEMPTED", InState<v1::JOB_PREEMPTED>},
    {"_bootfail", "Of those, BOOT_FAIL", InState<v1::JOB_BOOT_FAIL>},
    {"_deadline", "Of those, DEADLINE", InState<v1::JOB_DEADLINE>},
    {"_outofmemory", "Of those, OUT_OF_MEMORY", InState<v1::JOB_OUT_OF_MEMORY>},
    {"_cpus_alloc", "CPUs that jobs have", Tallied<&JobTally::cpus>},
    {"_memory_alloc", "Mebibytes that jobs have", Tallied<&JobTally::memory>},
    {"_nodes_alloc", "Nodes that jobs have, counted for each job", Tallied<&JobTally::nodes>},
};

#define OF_NODE(expression) [](const Node& node) -> uint64_t { (void)node; return (expression); }

bool IsBusy(const Node& node) { return node.allocated_cpus() > 0 || node.completing(); }
uint64_t IdleCpus(const Node& node) {
  const bool usable = !node.drain() && node.state() != Node::DOWN && node.state() != Node::FUTURE;
  return usable ? node.effective_cpus() - node.allocated_cpus() : 0;
}
uint64_t EffectiveMemory(const Node& node) { return node.hardware().memory() - node.mem_spec_limit(); }

constexpr Gauge<Node> kNodeStates[] = {
    {"", "Nodes", OF_NODE(1)},
    {"_idle", "Nodes without a job", OF_NODE(node.state() == Node::IDLE)},
    {"_mixed", "Nodes with some CPUs in use", OF_NODE(node.state() == Node::MIXED)},
    {"_alloc", "Nodes with all CPUs in use", OF_NODE(node.state() == Node::ALLOCATED)},
    {"_down", "Nodes that are down", OF_NODE(node.state() == Node::DOWN)},
    {"_future", "Nodes that are not there yet", OF_NODE(node.state() == Node::FUTURE)},
    {"_unknown", "Nodes never heard from", OF_NODE(node.state() == Node::UNKNOWN)},
    {"_completing", "Nodes that clean up after a job", OF_NODE(node.completing())},
    {"_drain", "Nodes set to drain", OF_NODE(node.drain())},
    {"_draining", "Of those, with jobs", OF_NODE(node.drain() && IsBusy(node))},
    {"_drained", "Of those, without jobs", OF_NODE(node.drain() && !IsBusy(node))},
    {"_fail", "Nodes expected to fail", OF_NODE(node.fail())},
    {"_maint", "Nodes in maintenance", OF_NODE(node.maintenance())},
    {"_noresp", "Nodes that do not respond", OF_NODE(node.not_responding())},
    {"_planned", "Idle nodes that a waiting job is planned on", OF_NODE(node.planned())},
    {"_reboot_req", "Nodes that wait for a reboot", OF_NODE(node.reboot_requested())},
    {"_resv", "Nodes in a reservation", OF_NODE(!node.reservation().empty())},
};

constexpr Gauge<Node> kNodeGauges[] = {
    {"slurm_node_cpus", "CPUs", OF_NODE(node.hardware().cpus())},
    {"slurm_node_cpus_effective", "CPUs that jobs can have", OF_NODE(node.effective_cpus())},
    {"slurm_node_cpus_alloc", "CPUs that jobs have", OF_NODE(node.allocated_cpus())},
    {"slurm_node_cpus_idle", "CPUs that are free for jobs", IdleCpus},
    {"slurm_node_memory_bytes", "Memory", OF_NODE(node.hardware().memory() * kMebibyte)},
    {"slurm_node_memory_effective_bytes", "Memory that jobs can have", OF_NODE(EffectiveMemory(node) * kMebibyte)},
    {"slurm_node_memory_alloc_bytes", "Memory that jobs have", OF_NODE(node.allocated_memory() * kMebibyte)},
    {"slurm_node_memory_free_bytes", "Memory that the kernel has free", OF_NODE(node.load().free_memory() * kMebibyte)},
};

constexpr Gauge<Node> kPartitionSums[] = {
    {"_cpus", "CPUs", OF_NODE(node.hardware().cpus())},
    {"_nodes_cpus_efctv", "CPUs that jobs can have", OF_NODE(node.effective_cpus())},
    {"_nodes_cpus_alloc", "CPUs that jobs have", OF_NODE(node.allocated_cpus())},
    {"_nodes_cpus_idle", "CPUs that are free for jobs", IdleCpus},
    {"_nodes_mem_tot", "Mebibytes", OF_NODE(node.hardware().memory())},
    {"_nodes_mem_avail", "Mebibytes that jobs can have", EffectiveMemory},
    {"_nodes_mem_alloc", "Mebibytes that jobs have", OF_NODE(node.allocated_memory())},
    {"_nodes_mem_free", "Mebibytes that the kernels have free", OF_NODE(node.load().free_memory())},
};

#define OF_SDIAG(expression) [](const v1::Statistics& all) -> uint64_t { return (expression); }

uint64_t MeanPass(const v1::Statistics& all) { return all.passes().total() / std::max<uint64_t>(all.passes().count(), 1); }

constexpr Gauge<v1::Statistics> kSchedulerGauges[] = {
    {"slurm_server_thread_cnt", "Threads of the controller", OF_SDIAG(all.threads())},
    {"slurm_agent_queue_size", "Turns that wait for the disk", OF_SDIAG(all.commit_queue())},
    {"slurm_schedule_cycle_cnt", "Passes of the scheduler", OF_SDIAG(all.passes().count())},
    {"slurm_schedule_cycle_last", "Microseconds of the last pass", OF_SDIAG(all.passes().last())},
    {"slurm_schedule_cycle_max", "Microseconds of the longest pass", OF_SDIAG(all.passes().max())},
    {"slurm_schedule_cycle_tot", "Microseconds of all passes", OF_SDIAG(all.passes().total())},
    {"slurm_schedule_queue_len", "Jobs that waited after the last pass", OF_SDIAG(all.last_queue_length())},
    {"slurm_sched_mean_cycle", "Microseconds of a mean pass", MeanPass},
    {"slurm_bf_mean_cycle", "The same, since each pass backfills", MeanPass},
    {"slurm_bf_cycle_last", "Microseconds of the last pass", OF_SDIAG(all.passes().last())},
    {"slurm_backfilled_jobs", "Jobs that started ahead of others", OF_SDIAG(all.backfilled_since_start())},
    {"slurm_sdiag_jobs_submitted", "Jobs submitted since the last reset", OF_SDIAG(all.jobs_submitted())},
    {"slurm_sdiag_jobs_started", "Jobs started since then", OF_SDIAG(all.jobs_started())},
    {"slurm_sdiag_jobs_completed", "Jobs completed since then", OF_SDIAG(all.jobs_completed())},
    {"slurm_sdiag_jobs_canceled", "Jobs cancelled since then", OF_SDIAG(all.jobs_cancelled())},
    {"slurm_sdiag_jobs_failed", "Jobs that ended otherwise since then", OF_SDIAG(all.jobs_failed())},
    {"slurm_sdiag_jobs_pending", "Jobs that wait", OF_SDIAG(all.jobs_pending())},
    {"slurm_sdiag_jobs_running", "Jobs that run", OF_SDIAG(all.jobs_running())},
};
// clang-format on

// Prometheus drops a whole scrape for one value that is not UTF-8.
std::string Label(std::string_view key, const std::string& value) {
  const bool is_text = google::protobuf::internal::IsStructurallyValidUTF8(value);
  std::string label = fmt::format("{{{}=\"", key);
  for (const unsigned char c : value) {
    if (c < ' ' || (c >= 0x80 && !is_text)) {
      label += fmt::format("%{:02X}", c);
      continue;
    }
    if (c == '"' || c == '\\') label += '\\';
    label += static_cast<char>(c);
  }
  return label + "\"}";
}

class Writer {
 public:
  void Begin(std::string_view prefix, std::string_view name, std::string_view help,
             std::string_view type = "gauge") {
    name_ = fmt::format("{}{}", prefix, name);
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                   type);
  }

  template <typename Number>
  void Sample(Number value, std::string_view suffix = "") {
    fmt::format_to(std::back_inserter(text_), "{}{} {}\n", name_, suffix, value);
  }

  std::string Take() { return std::move(text_); }

 private:
  std::string name_;
  std::string text_;
};

void WriteJobs(const Census& census, Writer& out) {
  for (const auto& gauge : kJobGauges) {
    out.Begin("slurm_jobs", gauge.name, gauge.help);
    out.Sample(gauge.value(census.jobs));
  }
  out.Begin("sluice_", "leftover_processes_total", "Processes that outlived their job's script",
            "counter");
  out.Sample(census.counts.leftover_processes);
}

void WriteTallies(std::string_view prefix, std::string_view key, const Tallies& tallies,
                  Writer& out) {
  for (const auto& gauge : kJobGauges) {
    out.Begin(prefix, gauge.name, gauge.help);
    for (const auto& [name, tally] : tallies) out.Sample(gauge.value(tally), Label(key, name));
  }
}

void WriteNodes(const Census& census, Writer& out) {
  for (const auto& gauge : kNodeStates) {
    uint64_t sum = 0;
    for (const Node& node : census.cluster.nodes()) sum += gauge.value(node);
    out.Begin("slurm_nodes", gauge.name, gauge.help);
    out.Sample(sum);
  }
  for (const auto& gauge : kNodeGauges) {
    out.Begin("", gauge.name, gauge.help);
    for (const Node& node : census.cluster.nodes())
      out.Sample(gauge.value(node), Label("node", node.name()));
  }
  out.Begin("sluice_", "nodes_unkillable", "Nodes with a process that SIGKILL has not ended");
  out.Sample(census.nodes_with_unkillable);
}

void WritePartitions(const Census& census, Writer& out) {
  out.Begin("slurm_", "partitions", "Partitions");
  out.Sample(census.cluster.partitions_size());
  WriteTallies("slurm_partition_jobs", "partition", census.by_partition, out);
  const auto write_sums = [&](std::string_view prefix, const Gauge<Node>& gauge) {
    std::map<std::string_view, uint64_t> sums;
    for (const Node& node : census.cluster.nodes()) {
      for (const std::string& partition : node.partitions()) sums[partition] += gauge.value(node);
    }
    out.Begin(prefix, gauge.name, gauge.help);
    for (const auto& [name, jobs] : census.by_partition)
      out.Sample(sums[name], Label("partition", name));
  };
  for (const auto& gauge : kNodeStates) write_sums("slurm_partition_nodes", gauge);
  for (const auto& gauge : kPartitionSums) write_sums("slurm_partition", gauge);
}

void WriteHistogram(std::string_view name, std::string_view help, const Histogram& histogram,
                    Writer& out) {
  out.Begin("sluice_", name, help, "histogram");
  uint64_t count = 0;
  for (size_t i = 0; i < histogram.counts.size(); ++i) {
    const bool bounded = i < Histogram::kBounds.size();
    out.Sample(count += histogram.counts[i],
               "_bucket" + Label("le", bounded ? fmt::to_string(Histogram::kBounds[i]) : "+Inf"));
  }
  out.Sample(histogram.sum, "_sum");
  out.Sample(count, "_count");
}

void WriteScheduler(const Census& census, Writer& out) {
  for (const auto& gauge : kSchedulerGauges) {
    out.Begin("", gauge.name, gauge.help);
    out.Sample(gauge.value(census.statistics));
  }
  WriteHistogram("scheduler_pass_seconds", "The work on a pass over the queue",
                 census.latencies.passes, out);
  WriteHistogram("commit_seconds", "A transaction of the store, with its sync",
                 census.latencies.commits, out);
}

}  // namespace

std::string Expose(const Census& census, Page page) {
  const auto has = [&](Page part) { return page == part || page == Page::kMain; };
  Writer out;
  if (has(Page::kJobs)) WriteJobs(census, out);
  if (has(Page::kNodes)) WriteNodes(census, out);
  if (has(Page::kPartitions)) WritePartitions(census, out);
  if (has(Page::kScheduler)) WriteScheduler(census, out);
  if (page == Page::kUsers) {
    WriteTallies("slurm_user_jobs", "username", census.by_user, out);
    WriteTallies("slurm_account_jobs", "account", census.by_account, out);
  }
  return out.Take();
}

}  // namespace sluice::metrics
