#include "ctld/core/priority.h"

#include "ctld/core/accounting.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

// priority/basic counts down from here, as in Slurm.
constexpr int64_t kTopPriority = 0xffff0000 - 1;

constexpr uint32_t kBoostedPriority = UINT32_MAX - 2;

double Ratio(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

double SizeFactor(const State& state, const JobRecord& job) {
  const PrioritySettings& settings = state.settings().priority;
  const auto all_cpus = static_cast<double>(state.inventory.total_cpus);
  const auto all_nodes = static_cast<double>(state.inventory.nodes.size());
  const TresList requested = job.RequestedTres();
  const auto cpus = static_cast<double>(TresCount(requested, "cpu"));
  const auto nodes = static_cast<double>(TresCount(requested, "node"));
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
  if (settings.weight_age > 0 && since > 0 && !job.notes.awaits_accrual()) {
    const int64_t age = ToUnix(state.now) - std::max(since, job.notes.accrue_reset_time());
    factors.age = Ratio(static_cast<double>(age), static_cast<double>(settings.max_age.count()));
  }
  if (settings.weight_job_size > 0) factors.job_size = SizeFactor(state, job);
  const auto normalized = [&](std::string_view flag, uint32_t value, uint32_t highest) {
    const bool raw = settings.flags.Has(flag) || settings.flags.Has("NO_NORMAL_ALL");
    return raw ? value : Ratio(value, highest);
  };
  const Accounting& accounting = *state.accounting;
  static const Regime none;
  const bool by_account =
      settings.weight_assoc > 0 || settings.weight_fair_share > 0 || settings.weight_qos > 0;
  const Regime& regime = by_account ? RegimeOf(state, *job.spec, &partition) : none;
  if (settings.weight_assoc > 0 && regime.association != nullptr) {
    factors.association = normalized("NO_NORMAL_ASSOC", regime.association->effective().priority(),
                                     accounting.highest_association_priority);
  }
  if (settings.weight_fair_share > 0 && regime.association != nullptr)
    factors.fair_share = accounting.shares.at(regime.association).second.factor;
  if (settings.weight_qos > 0 && regime.qos != nullptr)
    factors.qos =
        normalized("NO_NORMAL_QOS", regime.qos->priority(), accounting.highest_qos_priority);
  if (settings.weight_partition > 0) {
    uint32_t highest = 0;
    for (const Partition& other : state.inventory.partitions)
      highest = std::max(highest, other.job_factor());
    factors.partition = normalized("NO_NORMAL_PART", partition.job_factor(), highest);
  }
  const TresList requested = settings.weight_tres.empty() ? TresList{} : job.RequestedTres();
  for (const auto& [name, weight] : settings.weight_tres) {
    factors.tres[name] = Ratio(static_cast<double>(TresCount(requested, name)),
                               static_cast<double>(TresCount(partition.tres, name)));
  }
  return factors;
}

uint32_t PriorityOf(const State& state, const JobRecord& job, const Partition& partition) {
  if (job.spec->priority() > 0) return job.spec->priority();
  if (job.status.boosted()) return kBoostedPriority;
  const PrioritySettings& settings = state.settings().priority;
  auto priority = static_cast<double>(job.notes.priority_shift() - job.spec->nice());
  if (settings.multifactor) {
    const PriorityFactors factors = FactorsOf(state, job, partition);
    priority += job.notes.site_factor() + settings.weight_age * factors.age +
                settings.weight_job_size * factors.job_size +
                settings.weight_partition * factors.partition +
                settings.weight_assoc * factors.association +
                settings.weight_fair_share * factors.fair_share + settings.weight_qos * factors.qos;
    for (const auto& [name, factor] : factors.tres)
      priority += settings.weight_tres.at(name) * factor;
  } else {
    priority +=
        static_cast<double>(kTopPriority + state.settings().first_job_id - Raw(job.SubmissionId()));
  }
  return static_cast<uint32_t>(std::clamp<double>(priority, 1, kBoostedPriority - 1));
}

}  // namespace sluice::core
