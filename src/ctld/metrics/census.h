// The figures of one moment, taken on the core's thread so that they can be written on another.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "ctld/core/state.h"
#include "ctld/metrics/histogram.h"
#include "sluice/v1/cluster_service.pb.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::metrics {

// kMain is all but the users and accounts, whose number has no bound.
enum class Page : uint8_t { kMain, kJobs, kUsers, kNodes, kPartitions, kScheduler };

std::optional<Page> PageAt(std::string_view path);
inline bool HasScheduler(Page page) { return page == Page::kMain || page == Page::kScheduler; }

// Of the jobs in the queue, where each task of an array counts.
struct JobTally {
  std::array<uint64_t, v1::JobState_ARRAYSIZE> by_state{};
  uint64_t all = 0;
  uint64_t held = 0;
  uint64_t started = 0;
  uint64_t finished = 0;
  uint64_t cpus = 0;
  uint64_t memory = 0;
  uint64_t nodes = 0;
};

using Tallies = std::map<std::string, JobTally, std::less<>>;

struct Census {
  JobTally jobs;
  Tallies by_partition;
  Tallies by_user;
  Tallies by_account;
  v1::ClusterDescription cluster;
  core::JobCounts counts;
  uint32_t nodes_with_unkillable = 0;
  // These two are the caller's to fill in.
  v1::Statistics statistics;
  Latencies latencies;
};

// Only what the page needs.
Census TakeCensus(const core::State& state, Page page);

}  // namespace sluice::metrics
