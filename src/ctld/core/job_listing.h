// The queue as callers see it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctld/core/job_filter.h"
#include "ctld/core/state.h"

namespace sluice::core {

// Goes through the queue a page at a time, so that other requests are served in between. A job
// appears as it is when its page is made.
class JobListing {
 public:
  static Result<JobListing> Create(const State& state, Caller caller,
                                   const v1::ListJobsRequest& request);

  bool done() const { return done_; }
  void NextPage(const State& state, v1::JobPage& page);

 private:
  JobListing(Caller caller, JobFilter filter)
      : caller_(std::move(caller)), filter_(std::move(filter)) {}

  void Add(const State& state, const Job& job, v1::JobPage& page) const;

  Caller caller_;
  JobFilter filter_;
  bool brief_ = false;
  bool is_private_ = false;
  std::vector<std::string> hidden_partitions_;
  // If the filter names jobs, their records.
  std::vector<JobId> named_;
  JobId next_{};
  // How many more the caller wants.
  uint32_t wanted_ = UINT32_MAX;
  bool done_ = false;
};

void DescribeJob(const State& state, const Job& job, bool brief, v1::Job& out);

// Why the job waits, or why it ended, in Slurm's words.
std::string ReasonOf(const State& state, const Job& job);

// Whether listings leave the partition out for this caller unless asked for all.
bool IsHidden(const Partition& partition, const Caller& caller);

// The record that a reference names, or the first of several. Null if it is not in the queue.
const Job* FindReferenced(const State& state, const v1::JobRef& reference);

}  // namespace sluice::core
