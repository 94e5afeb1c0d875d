// Why a job waits.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::core {

// Asks the planner's own code, against the plan as the job finds it.
Result<v1::Explanation> Explain(const State& state, const Caller& caller,
                                const v1::JobRef& reference);

}  // namespace sluice::core
