// Which pending jobs are before the scheduler, and why the others are not.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Puts a pending job into the scheduler's queue, or else sets the reason for which it must wait.
// Call it after any change to the job that could bear on either.
void Enqueue(State& state, Job& job);

// Takes the job's entries out of the scheduler's queue.
void Dequeue(State& state, Job& job);

// Makes a new planner, and enqueues every pending job.
void RebuildQueue(State& state);

// Moves the jobs whose priority has changed with their age: those from `state.refresh_from` on, for
// about as long as the planner takes for `work`.
void RefreshPriorities(State& state, uint64_t work);

// Brings the entries of an array's pending records in line with its throttle.
void ApplyThrottle(State& state, const Array& array);

// The moment before which the job may not start.
inline Time BeginTime(const JobRecord& job) {
  return FromUnix(std::max(job.spec->begin_time(), job.notes.not_before()));
}

}  // namespace sluice::core
