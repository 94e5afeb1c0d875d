// PrologSlurmctld and EpilogSlurmctld. A job's nodes hear of it only when its prolog has ended.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// For a job that has just started.
void BeginControllerProlog(State& state, Job& job);
// After a restart, for each job. A prolog that was under way runs again.
void ResumeControllerProlog(State& state, Job& job);
// For a job that has ended meanwhile.
void AbortControllerProlog(State& state, const Job& job);
void ControllerPrologEnded(State& state, JobId id, uint32_t attempt, const Status& outcome);

// Also if it is that of another component of its heterogeneous job.
bool AwaitsControllerProlog(const State& state, const JobRecord& job);

// For an attempt that had nodes, and is gone from them.
void RunControllerEpilog(State& state, const Job& job);

}  // namespace sluice::core
