// What whoever drives the core calls around the requests:
//
//   Advance(now); requests...; Schedule(); TakeEffects();
//
// and again at NextWake, or at once while HasWork.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Sets the time, and does what has come due.
void Advance(State& state, Time now);

// Judges anew the dependencies on jobs that have changed. Schedule and TakeEffects do it too.
void ReconsiderDependents(State& state);

// Resumes preempted jobs, and runs a slice of the scheduler's pass.
void Schedule(State& state, uint64_t work);
bool HasWork(const State& state);

Effects TakeEffects(State& state);

// Valid after TakeEffects.
Time NextWake(const State& state);

}  // namespace sluice::core
