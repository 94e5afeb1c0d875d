#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Runs a slice of the planner's pass: answers its questions about limits, and starts and preempts
// the jobs that it picks.
void RunPlanner(State& state, uint64_t work);

}  // namespace sluice::core
