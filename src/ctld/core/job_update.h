#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

// Each job takes all of the changes or none.
Result<v1::JobOutcomes> UpdateJobs(State& state, const Caller& caller,
                                   const v1::UpdateJobsRequest& request);

Result<v1::JobOutcomes> BoostJobs(State& state, const Caller& caller, const v1::JobFilter& filter);

}  // namespace sluice::core
