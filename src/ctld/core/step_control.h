// What users do to steps that run.
#pragma once

#include <vector>

#include "ctld/core/state.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::core {

// The jobs in which the step runs, or without a step those that run at all. Refuses to give none.
Result<std::vector<JobId>> JobsWithStep(const State& state, const v1::StepRef& reference);

Status SignalStep(State& state, const Caller& caller, const v1::SignalStepRequest& request);
Status UpdateStep(State& state, const Caller& caller, const v1::UpdateStepRequest& request);

}  // namespace sluice::core
