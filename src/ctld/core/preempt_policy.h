// Whom a job preempts, and how it is preempted: by its partition or, with preempt/qos, by its QOS.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

struct PreemptPolicy {
  // Only the members that concern preemption.
  sched::Rights rights;
  v1::PreemptMode mode = v1::PREEMPT_OFF;
  Duration grace{0};
  // From its start.
  Duration exempt{0};
};

PreemptPolicy PreemptPolicyOf(const State& state, const Partition& partition, const Regime& regime);

// For a job that has started. One whose partition is gone is not preempted.
PreemptPolicy PreemptPolicyOf(const State& state, const JobRecord& job);

}  // namespace sluice::core
