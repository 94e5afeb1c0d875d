// Which account, QOS, wckey and default partitions a job gets, and whether it may have them.
#pragma once

#include "ctld/core/accounting.h"
#include "ctld/core/terms.h"

namespace sluice::core {

// Fills in the defaults of the job's owner. `spec.partition` stays empty if they have none.
Status ApplyMembership(const State& state, v1::JobSpec& spec);

// A job that `sboost` has moved need not have its QOS.
Status CheckMembership(const State& state, const v1::JobSpec& spec, const Regime& regime,
                       bool boosted = false);

// What keeps a job that was once accepted from running in a partition now, but for the limits of
// its association and QOS.
std::optional<Breach> CheckStanding(const State& state, const v1::JobSpec& spec, bool boosted,
                                    const Terms& terms);

// UsageThreshold, where the association's fair share has fallen below it.
Status CheckUsageThreshold(const State& state, const Regime& regime);

}  // namespace sluice::core
