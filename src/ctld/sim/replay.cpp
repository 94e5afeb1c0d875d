#include "ctld/sim/replay.h"

#include <algorithm>

#include "common/base/strings.h"
#include "ctld/sim/virtual_cluster.h"

namespace sluice::sim {
namespace {

// Any time will do but 0, which the core takes for none.
constexpr Time kStart = FromUnix(1'000'000'000);
constexpr uid_t kFirstUid = 1000;

// Lifts the rules that a trace has too few facts for, or that would only lose jobs.
void Adapt(const Trace& trace, Config& config) {
  Settings& settings = config.settings;
  settings.max_job_count = kUnlimited;
  settings.enforce = {};
  settings.min_job_age = Duration{1};
  settings.enforce_part_limits = EnforcePartLimits::kAny;
  // Otherwise each job would take the default, which is all the memory of its nodes.
  if (std::ranges::none_of(trace.jobs, [](const TraceJob& job) { return job.memory > 0; })) {
    settings.memory_is_consumable = false;
  }
  for (v1::PartitionSpec& partition : config.partitions) {
    partition.clear_allow_groups();
    partition.clear_allow_accounts();
    partition.clear_allow_qos();
    partition.clear_deny_qos();
    partition.clear_alloc_nodes();
    partition.clear_root_only();
    partition.clear_require_reservation();
  }
}

class Replayer {
 public:
  Replayer(const Trace& trace, VirtualCluster& cluster, const Progress& progress)
      : trace_(trace), cluster_(cluster), state_(cluster.state()), progress_(progress) {}

  Replay Run() {
    replay_.skips = trace_.skips;
    for (const core::NodeIndex node : state_.ledger->usable()) {
      replay_.cpus += state_.ledger->TypeOf(node).cpus;
    }
    cluster_.Observe([&](const core::Effects& effects) {
      for (const auto& [job, fate] : effects.finished) Record(state_.jobs.at(job));
    });
    for (const TraceJob& job : trace_.jobs) {
      cluster_.AdvanceTo(kStart + SubmitTime(job));
      const Result<JobId> id = cluster_.Submit(SpecOf(job), job.run_time);
      if (id.ok()) {
        unfinished_.emplace(*id, &job);
      } else {
        replay_.skips.Add(id.refusal().message(), job.line);
      }
    }
    cluster_.RunUntilIdle();
    for (const auto& [id, job] : unfinished_) {
      replay_.skips.Add("its nodes or its partition are out of service", job->line);
    }
    return std::move(replay_);
  }

 private:
  Duration SubmitTime(const TraceJob& job) const { return job.submit - trace_.jobs.front().submit; }

  v1::JobSpec SpecOf(const TraceJob& job) {
    v1::JobSpec spec;
    spec.set_uid(uids_.try_emplace(job.user, kFirstUid + uids_.size()).first->second);
    spec.set_user(job.user);
    spec.set_tasks(job.cpus);
    if (job.time_limit) spec.set_time_limit(*job.time_limit);
    const uint32_t nodes = std::min(job.nodes, job.cpus);
    if (nodes > 0) spec.set_min_nodes(nodes);
    if (job.memory > 0 && nodes > 0) {
      spec.set_memory_per_node(std::max<Mebibytes>(job.memory / nodes, 1));
    } else if (job.memory > 0) {
      spec.set_memory_per_cpu(std::max<Mebibytes>(job.memory / job.cpus, 1));
    }
    if (job.gpus > 0) spec.set_tres_per_job(fmt::format("gres/gpu:{}", job.gpus));

    std::vector<std::string_view> partitions = SplitList(job.partition);
    std::erase_if(partitions, [&](std::string_view name) {
      return state_.inventory.FindPartition(name) == nullptr;
    });
    spec.set_partition(Join(partitions));
    if (partitions.empty() && !job.partition.empty()) ++replay_.moved;
    return spec;
  }

  void Record(const core::Job& job) {
    const TraceJob& traced = *unfinished_.extract(job.id).mapped();
    const v1::JobStatus& status = job.status;
    const Duration run_time{status.end_time() - status.start_time() - status.seconds_suspended()};
    replay_.outcomes.push_back({.submit = SubmitTime(traced),
                                .end = FromUnix(status.end_time()) - kStart,
                                .run_time = run_time,
                                .cpus = status.cpus(),
                                .cut_short = run_time < traced.run_time});
    if (progress_)
      progress_(replay_.outcomes.size() + replay_.skips.total() - trace_.skips.total());
  }

  const Trace& trace_;
  VirtualCluster& cluster_;
  const core::State& state_;
  const Progress& progress_;
  std::unordered_map<std::string, uid_t> uids_;
  std::unordered_map<JobId, const TraceJob*> unfinished_;
  Replay replay_;
};

}  // namespace

Result<Replay> ReplayTrace(const Trace& trace, Config config, const Progress& progress) {
  Adapt(trace, config);
  ASSIGN_OR_RETURN(const std::unique_ptr<VirtualCluster> cluster,
                   VirtualCluster::Create(std::move(config), kStart, Heartbeats::kOff));
  Replay replay = Replayer(trace, *cluster, progress).Run();
  if (replay.outcomes.empty())
    return replay.skips.Explain(Failure("the cluster could run no job of the trace"));
  return replay;
}

}  // namespace sluice::sim
