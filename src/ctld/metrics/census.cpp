#include "ctld/metrics/census.h"

#include "common/base/strings.h"
#include "ctld/core/cluster_view.h"

namespace sluice::metrics {
namespace {

constexpr std::pair<std::string_view, Page> kPages[] = {
    {"/metrics", Page::kMain},
    {"/metrics/jobs", Page::kJobs},
    {"/metrics/jobs-users-accts", Page::kUsers},
    {"/metrics/nodes", Page::kNodes},
    {"/metrics/partitions", Page::kPartitions},
    {"/metrics/scheduler", Page::kScheduler},
};

void Count(const core::Job& job, JobTally& tally) {
  const uint64_t tasks = std::max<uint64_t>(job.tasks.size(), 1);
  tally.all += tasks;
  tally.by_state[ShownState(job.status)] += tasks;
  if (job.IsPending() && job.status.hold() != v1::JobStatus::HOLD_NONE) tally.held += tasks;
  if (!job.status.shares().empty()) ++tally.started;
  if (job.HasEnded()) tally.finished += tasks;
  for (const v1::NodeShare& share : job.status.shares()) {
    if (share.released()) continue;
    tally.cpus += share.cpus();
    tally.memory += share.memory();
    ++tally.nodes;
  }
}

void CountJobs(const core::State& state, Page page, Census& census) {
  for (const core::Partition& partition : state.inventory.partitions)
    census.by_partition[partition.name()];
  for (const auto& [id, job] : state.jobs) {
    if (page == Page::kUsers) {
      Count(job, census.by_user[std::string(job.spec->user())]);
      if (!job.spec->account().empty())
        Count(job, census.by_account[std::string(job.spec->account())]);
      continue;
    }
    Count(job, census.jobs);
    for (const std::string_view name : SplitList(job.status.partition())) {
      const auto tally = census.by_partition.find(name);
      if (tally != census.by_partition.end()) Count(job, tally->second);
    }
  }
}

}  // namespace

std::optional<Page> PageAt(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const auto* found = std::ranges::find(kPages, path, [](const auto& row) { return row.first; });
  return found == std::end(kPages) ? std::nullopt : std::optional(found->second);
}

Census TakeCensus(const core::State& state, Page page) {
  Census census{.counts = state.counts};
  if (page != Page::kNodes && page != Page::kScheduler) CountJobs(state, page, census);
  if (page == Page::kMain || page == Page::kNodes || page == Page::kPartitions)
    census.cluster = *core::DescribeCluster(state, {.is_operator = true}, {});
  census.nodes_with_unkillable =
      std::ranges::count_if(state.inventory.nodes, [](const core::Node& node) {
        return std::ranges::any_of(
            node.lingering, [](const auto& entry) { return !entry.second.unkillable().empty(); });
      });
  return census;
}

}  // namespace sluice::metrics
