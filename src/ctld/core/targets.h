// Acting on the jobs that a request names.
#pragma once

#include <functional>
#include <vector>

#include "ctld/core/job_filter.h"
#include "ctld/core/state.h"

namespace sluice::core {

// The records that a reference reaches, in order of id.
std::vector<JobId> RecordsOf(const State& state, const JobFilter::Reference& reference);

struct Action {
  // The refusal for a caller who neither owns the job nor is an operator.
  Error foreign = Error::kAccessDenied;
  // May be given a record that stands for more array tasks than will be acted on.
  std::function<Status(const Job&)> check;
  std::function<void(Job&)> apply;
  // Whether array tasks that are picked from a range each get a record, or stay a range.
  bool tasks_apart = true;
  // Whether it may be done to just one component of a heterogeneous job that has not started.
  bool takes_waiting_components = true;
};

// A job that the check refuses is left as it was.
Result<v1::JobOutcomes> ActOnJobs(State& state, const Caller& caller, const v1::JobFilter& message,
                                  const Action& action);

}  // namespace sluice::core
