#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

// When and where a job that is not in the queue would start, in the best of its partitions.
Result<v1::EstimateReply> EstimateStart(State& state, const JobRecord& job);

}  // namespace sluice::core
