// Giving a step its part of a job.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::core {

// Grants the step, with tickets that have yet to be signed, or else says what it waits for. If it
// `was_waiting`, that has been said already, and a reply with neither is the cheap way to say no.
Result<v1::CreateStepReply> CreateStep(State& state, const Caller& caller,
                                       const v1::CreateStepRequest& request, bool was_waiting);

}  // namespace sluice::core
