#pragma once

#include "ctld/core/job_filter.h"

namespace sluice::store {

// Which attempts a v1::HistoryRequest asks for.
class HistoryQuery {
 public:
  static Result<HistoryQuery> Create(const v1::HistoryRequest& request);

  const core::JobFilter& filter() const { return filter_; }
  bool all_attempts() const { return all_attempts_; }

  // No match ended before the first or was submitted after the second.
  int64_t start() const { return start_; }
  int64_t end() const { return end_; }

  // Takes the array tasks that were not asked for out of `job`.
  bool Matches(v1::Job& job) const;

 private:
  HistoryQuery(core::JobFilter filter, const v1::HistoryRequest& request);

  bool WasIn(v1::JobState state, const v1::JobStatus& status) const;

  core::JobFilter filter_;
  int64_t start_;
  int64_t end_;
  bool all_attempts_;
};

}  // namespace sluice::store
