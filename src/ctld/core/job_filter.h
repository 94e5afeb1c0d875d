#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/base/result.h"
#include "ctld/core/job.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

// A v1::JobFilter, ready to be tried on the jobs of the queue or of history.
class JobFilter {
 public:
  struct Reference {
    JobId id{};
    // Absent for a job, or for all the tasks of an array.
    std::optional<IndexSet> tasks;
    // Only this component of a heterogeneous job.
    std::optional<uint32_t> het_offset;

    static Result<Reference> Parse(const v1::JobRef& job);
  };

  static Result<JobFilter> Create(v1::JobFilter filter);

  const v1::JobFilter& message() const { return filter_; }
  const std::vector<Reference>& references() const { return references_; }

  // Every list but `jobs` and `states`. `Spec` is v1::JobSpec or PackedSpec.
  template <typename Spec>
  bool Matches(const Spec& spec, const v1::JobStatus& status) const;

  bool MatchesState(v1::JobState state) const;

  // Whether a reference names the record. If it names only some of the record's array tasks, the
  // others are taken out of `status`.
  bool Narrow(JobId id, v1::JobStatus& status) const;

 private:
  v1::JobFilter filter_;
  std::vector<Reference> references_;
  // The references merged by id.
  std::map<JobId, std::optional<IndexSet>> named_;
  std::set<std::pair<uint32_t, uint32_t>> named_components_;
  std::set<std::string> nodes_;
};

}  // namespace sluice::core
