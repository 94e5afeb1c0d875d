#include "ctld/core/het_job.h"

namespace sluice::core {

std::vector<JobId> ComponentsOf(const State& state, const JobRecord& job) {
  if (!job.status.has_het()) return {job.id};
  std::vector<JobId> components;
  for (uint32_t offset = 0; offset < job.status.het().size(); ++offset) {
    const JobId id{job.status.het().job_id() + offset};
    if (state.jobs.contains(id)) components.push_back(id);
  }
  return components;
}

const Job* MissingComponent(const State& state, const JobRecord& job) {
  for (const JobId id : ComponentsOf(state, job)) {
    if (const Job& other = state.jobs.at(id); !other.IsDone() && other.bids.empty()) return &other;
  }
  return nullptr;
}

}  // namespace sluice::core
