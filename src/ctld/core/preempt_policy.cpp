#include "ctld/core/preempt_policy.h"

#include "ctld/core/accounting.h"
#include "ctld/core/terms.h"

namespace sluice::core {

PreemptPolicy PreemptPolicyOf(const State& state, const Partition& partition,
                              const Regime& regime) {
  const PreemptSettings& settings = state.settings().preempt;
  const v1::Qos* qos = regime.qos;
  const Duration exempt = qos != nullptr && qos->has_preempt_exempt_seconds()
                              ? Duration{qos->preempt_exempt_seconds()}
                              : settings.exempt_time;
  if (settings.type == PreemptSettings::Type::kPartitionPriority) {
    return {{.preempt_rank = partition.tier() + 1},
            PreemptModeOf(state.settings(), partition),
            Duration{partition.spec.grace_seconds()},
            std::min(exempt, sched::kUnlimitedLength)};
  }
  if (settings.type == PreemptSettings::Type::kNone || qos == nullptr) return {};

  const accounts::PreemptClass& own = state.accounting->preempt_classes.at(qos->name());
  const v1::PreemptMode modes[] = {PreemptModeOf(state.settings(), {}), v1::PREEMPT_OFF,
                                   v1::PREEMPT_CANCEL, v1::PREEMPT_REQUEUE, v1::PREEMPT_SUSPEND};
  const bool has_mode = own.group != 0 && v1::Qos::PreemptMode_IsValid(qos->preempt_mode());
  return {{.preempt_rank = own.rank - 1, .preempts = own.preempts, .preempt_group = own.group},
          has_mode ? modes[qos->preempt_mode()] : v1::PREEMPT_OFF,
          Duration{qos->grace_seconds()},
          std::min(exempt, sched::kUnlimitedLength)};
}

PreemptPolicy PreemptPolicyOf(const State& state, const JobRecord& job) {
  if (state.settings().preempt.type == PreemptSettings::Type::kNone) return {};
  const Partition* partition = state.inventory.FindPartition(job.status.partition());
  if (partition == nullptr) return {};
  return PreemptPolicyOf(state, *partition, RegimeOf(state, *job.spec, partition));
}

}  // namespace sluice::core
