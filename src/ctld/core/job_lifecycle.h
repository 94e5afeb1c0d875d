// The states of a job, and the only code that changes them:
//
//   PENDING -> RUNNING <-> SUSPENDED
//      |          |            |
//      |          +-> ended, completing -> done     once every node has proved the job gone
//      |                                 -> PENDING  instead, if it is being requeued
//      +-> done
#pragma once

#include <optional>
#include <string>

#include "ctld/core/state.h"

namespace sluice::core {

// Judges a pending job's dependency, and enqueues it unless that ends it.
void Reconsider(State& state, Job& job);

// Leaves it to the caller to send the launches.
void StartJob(State& state, Job& job, const sched::Shape& shape, const sched::Placement& placement,
              bool backfilled);

struct Ending {
  v1::JobState state = v1::JOB_CANCELLED;
  std::string reason;
  v1::NodeOrder::Terminate::Cause cause = v1::NodeOrder::Terminate::CAUSE_CANCELLED;
  bool requeue = false;
  // When, if it was not now.
  std::optional<Time> time;
};

// Requires a job that has not ended. Its nodes are told to end it. The other components of a
// heterogeneous job end with it, unless it is a later one that was cancelled or ran out of time.
void EndJob(State& state, Job& job, Ending ending);

// The script has ended. If the job had not been ended before, its exit status decides the state.
void ScriptEnded(State& state, Job& job, const v1::AttemptReport& report);

// For a job without a script that runs or is suspended: what srun or salloc ran has ended.
void EndAllocation(State& state, Job& job, const v1::ExitStatus& exit);
// Cancels a job whose srun or salloc is gone.
void AbandonJob(State& state, Job& job);

// The job no longer has this one of its nodes.
void ReleaseShare(State& state, Job& job, int share);

// Gives the node up without its word. The job fails with it, unless it asked not to.
void LoseShare(State& state, Job& job, int share, std::string_view why);

// Ends the attempt if it is still going, and has the job run again. Requires a job that has
// started.
void RequeueJob(State& state, Job& job);

// Makes final the end of an attempt that is still completing on its way to being requeued.
void CancelRequeue(State& state, Job& job);

void PreemptJob(State& state, Job& job);
// Ends a preempted job whose grace time is over.
void EndPreemptedJob(State& state, Job& job);

void SuspendJob(State& state, Job& job, bool by_preemption);
void ResumeJob(State& state, Job& job);

// Sets the time limit, in minutes, of a job that is running or suspended.
void SetTimeLimit(State& state, Job& job, uint32_t limit);

// Sets when its reservation puts an end to a job that is running or suspended; 0 is never.
void SetReservationEnd(State& state, Job& job, int64_t end);

void HoldJob(Job& job, v1::JobStatus::Hold hold, std::string reason = "");

inline bool MayRequeue(const Settings& settings, const JobRecord& job) {
  const v1::JobSpec spec = job.spec->UnpackDemands();
  return spec.has_requeue() ? spec.requeue() : settings.job_requeue;
}

}  // namespace sluice::core
