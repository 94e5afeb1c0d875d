#pragma once

#include "ctld/core/site_terms.h"
#include "ctld/core/state.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

// Each job takes all of the changes or none.
Result<v1::JobOutcomes> UpdateJobs(State& state, const Caller& caller,
                                   const v1::UpdateJobsRequest& request);

// An update that has passed the site's submit filter.
struct FilteredUpdate {
  v1::UpdateJobsRequest request;
  SiteTerms terms;
};
Result<v1::JobOutcomes> ApplyUpdate(State& state, const Caller& caller,
                                    const FilteredUpdate& update);

Result<v1::JobOutcomes> BoostJobs(State& state, const Caller& caller, const v1::JobFilter& filter);

}  // namespace sluice::core
