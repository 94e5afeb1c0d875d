// What happens to a job when its time comes. Each job has one timer, set to the next such moment.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

void ArmTimer(State& state, Job& job);

// Does all that is due. The job may be gone afterwards.
void WakeJob(State& state, Job& job);

}  // namespace sluice::core
