#include "ctld/core/priority.h"

#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

// priority/basic counts down from here, as in Slurm.
constexpr int64_t kTopPriority = 0xffff0000 - 1;

double Ratio(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

double SizeFactor(const State& state, const JobRecord& job) {
  const PrioritySettings& settings = state.settings().priority;
  const auto all_cpus = static_cast<double>(state.inventory.total_cpus);
  const auto all_nodes = static_cast<double>(state.inventory.nodes.size());
  const auto cpus = static_cast<double>(TresCount(job.status.requested_tres(), "cpu"));
  const auto nodes = static_cast<double>(TresCount(job.status.requested_tres(), "node"));
  if (settings.flags.Has("SMALL_RELATIVE_TO_TIME")) {
    const double size = std::max(Ratio(cpus, all_cpus), Ratio(nodes, all_nodes));
    const double factor = size / std::max(job.status.time_limit(), 1U);
    return settings.favor_small ? 1 - factor : factor;
  }
  if (settings.favor_small)
    return (Ratio(all_nodes - nodes, all_nodes) + Ratio(all_cpus - cpus, all_cpus)) / 2;
  return (Ratio(nodes, all_nodes) + Ratio(cpus, all_cpus)) / 2;
}

}  // namespace

PriorityFactors FactorsOf(const State& state, const JobRecord& job, const Partition& partition) {
  const PrioritySettings& settings = state.settings().priority;
  PriorityFactors factors;
  const int64_t since =
      settings.flags.Has("ACCRUE_ALWAYS") ? job.status.submit_time() : job.status.eligible_time();
  if (settings.weight_age > 0 && since > 0) {
    const int64_t age = ToUnix(state.now) - std::max(since, job.notes.accrue_reset_time());
    factors.age = Ratio(static_cast<double>(age), static_cast<double>(settings.max_age.count()));
  }
  if (settings.weight_job_size > 0) factors.job_size = SizeFactor(state, job);
  if (settings.weight_partition > 0) {
    uint32_t highest = 0;
    for (const Partition& other : state.inventory.partitions)
      highest = std::max(highest, other.job_factor());
    const bool raw = settings.flags.Has("NO_NORMAL_PART") || settings.flags.Has("NO_NORMAL_ALL");
    factors.partition = raw ? partition.job_factor() : Ratio(partition.job_factor(), highest);
  }
  for (const auto& [name, weight] : settings.weight_tres) {
    factors.tres[name] = Ratio(static_cast<double>(TresCount(job.status.requested_tres(), name)),
                               static_cast<double>(TresCount(partition.tres, name)));
  }
  return factors;
}

uint32_t PriorityOf(const State& state, const JobRecord& job, const Partition& partition) {
  if (job.spec->priority() > 0) return job.spec->priority();
  const PrioritySettings& settings = state.settings().priority;
  auto priority = static_cast<double>(job.notes.priority_shift() - job.spec->nice());
  if (settings.multifactor) {
    const PriorityFactors factors = FactorsOf(state, job, partition);
    priority += job.notes.site_factor() + settings.weight_age * factors.age +
                settings.weight_job_size * factors.job_size +
                settings.weight_partition * factors.partition;
    for (const auto& [name, factor] : factors.tres)
      priority += settings.weight_tres.at(name) * factor;
  } else {
    priority +=
        static_cast<double>(kTopPriority + state.settings().first_job_id - Raw(job.SubmissionId()));
  }
  return static_cast<uint32_t>(std::clamp<double>(priority, 1, UINT32_MAX - 2));
}

}  // namespace sluice::core
