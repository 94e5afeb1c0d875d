// Heterogeneous jobs: several jobs with consecutive ids that start together and have one script.
#pragma once

#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

inline constexpr int kMaxComponents = 128;

// The job itself, or those components of its heterogeneous job that are still in the queue.
std::vector<JobId> ComponentsOf(const State& state, const JobRecord& job);

// The component that has the script, and that srun or salloc attends.
inline JobId LeaderOf(const JobRecord& job) {
  return job.status.has_het() ? JobId{job.status.het().job_id()} : job.id;
}

inline bool HasScript(const JobRecord& job) {
  return job.spec->kind() == v1::JobSpec::KIND_BATCH && LeaderOf(job) == job.id;
}

// A component that keeps the others from starting, since it is not before the scheduler.
const Job* MissingComponent(const State& state, const JobRecord& job);

}  // namespace sluice::core
