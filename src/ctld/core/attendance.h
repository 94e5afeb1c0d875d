// A job without a script lasts while the srun or salloc that it was made for is there.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::core {

// Long enough for a caller whose connection broke to make another.
inline constexpr Duration kTimeToReturn{5};

// Ends the job unless it is attended within `patience`. Does nothing if it needs no attending.
void AwaitAttendance(State& state, Job& job, Duration patience);
// For all jobs, after a restart.
void AwaitAttendance(State& state);
void NoteAttendance(State& state, Job& job);

// When the job counts as deserted; kNever if it is attended or its step shows that srun is there.
Time DesertionTime(const Job& job);
void EndDesertedJob(State& state, Job& job);

// The job that the caller may attend or relinquish by this id.
Result<Job*> FindAllocation(State& state, const Caller& caller, JobId id);

Status Relinquish(State& state, const Caller& caller, const v1::RelinquishRequest& request);

}  // namespace sluice::core
