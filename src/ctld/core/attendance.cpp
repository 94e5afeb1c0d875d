#include "ctld/core/attendance.h"

#include <algorithm>

#include "ctld/core/het_job.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/job_timers.h"

namespace sluice::core {
namespace {

using Spec = v1::JobSpec;

// Commands call again every few seconds while the controller is away.
constexpr Duration kLeastPatienceAfterRestart{60};

bool NeedsAttending(const Job& job) {
  const Spec::Kind kind = job.spec->kind();
  return (kind == Spec::KIND_ATTENDED || kind == Spec::KIND_FOR_STEP) && !job.HasEnded() &&
         LeaderOf(job) == job.id;
}

}  // namespace

void AwaitAttendance(State& state, Job& job, Duration patience) {
  if (!NeedsAttending(job)) return;
  job.attend_by = state.now + patience;
  ArmTimer(state, job);
}

void AwaitAttendance(State& state) {
  const Duration patience = std::max(state.settings().slurmd_timeout, kLeastPatienceAfterRestart);
  for (auto& [id, job] : state.jobs) AwaitAttendance(state, job, patience);
}

void NoteAttendance(State& state, Job& job) {
  job.attend_by = sched::kNever;
  ArmTimer(state, job);
}

Time DesertionTime(const Job& job) {
  const bool step_runs = job.spec->kind() == Spec::KIND_FOR_STEP && !job.status.steps().empty();
  return step_runs || job.HasEnded() ? sched::kNever : job.attend_by;
}

void EndDesertedJob(State& state, Job& job) {
  // srun does not wait long for a controller that is away when its step ends.
  if (job.spec->kind() == Spec::KIND_FOR_STEP && job.status.step_count() > 0)
    return EndAllocation(state, job, job.status.derived_exit());
  AbandonJob(state, job);
}

Result<Job*> FindAllocation(State& state, const Caller& caller, JobId id) {
  Job* job = state.FindJob(id);
  if (job != nullptr) job = state.FindJob(LeaderOf(*job));
  if (job == nullptr) return Refusal(Error::kInvalidJobId);
  if (!caller.MayActOn(*job)) return Refusal(Error::kAccessDenied);
  if (job->spec->kind() == Spec::KIND_BATCH)
    return Refusal(Error::kInvalidRequest).Hint("job {} is a batch job", id);
  return job;
}

Status Relinquish(State& state, const Caller& caller, const v1::RelinquishRequest& request) {
  ASSIGN_OR_RETURN(Job* const job, FindAllocation(state, caller, JobId{request.job_id()}));
  if (job->HasEnded()) {
    if (request.has_exit() && !job->status.has_exit()) {
      *job->status.mutable_exit() = request.exit();
      state.Touch(*job);
    }
  } else if (request.has_exit() && !job->IsPending()) {
    EndAllocation(state, *job, request.exit());
  } else {
    job->status.set_cancelled_by(caller.uid);
    EndJob(state, *job, {});
  }
  return {};
}

}  // namespace sluice::core
