// What owners and operators do to jobs.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

Result<v1::JobOutcomes> SignalJobs(State& state, const Caller& caller,
                                   const v1::SignalRequest& request);
Result<v1::JobOutcomes> HoldJobs(State& state, const Caller& caller,
                                 const v1::HoldRequest& request);
Result<v1::JobOutcomes> ReleaseJobs(State& state, const Caller& caller,
                                    const v1::JobFilter& filter);
Result<v1::JobOutcomes> RequeueJobs(State& state, const Caller& caller,
                                    const v1::RequeueRequest& request);
Result<v1::JobOutcomes> SuspendJobs(State& state, const Caller& caller,
                                    const v1::JobFilter& filter);
Result<v1::JobOutcomes> ResumeJobs(State& state, const Caller& caller, const v1::JobFilter& filter);
Result<v1::JobOutcomes> TopJobs(State& state, const Caller& caller, const v1::JobFilter& filter);
Result<v1::JobOutcomes> NotifyJobs(State& state, const Caller& caller,
                                   const v1::NotifyRequest& request);

// Whose hold it is when `caller` holds the job, and whether `caller` may lift the one it has.
v1::JobStatus::Hold HoldBy(const Caller& caller, const JobRecord& job, bool as_user);
Status CheckRelease(const Caller& caller, const JobRecord& job);

}  // namespace sluice::core
