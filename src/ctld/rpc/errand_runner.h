#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <set>

#include "common/base/result.h"
#include "ctld/core/effects.h"
#include "ctld/rpc/workers.h"

namespace sluice::rpc {

// Carries out the core's errands without holding up the caller. Completions go one at a time and in
// order; each kind has threads of its own, so that one that hangs does not delay another.
class ErrandRunner {
 public:
  using PrologEnded = std::function<void(JobId, uint32_t attempt, Status)>;

  explicit ErrandRunner(PrologEnded prolog_ended) : prolog_ended_(std::move(prolog_ended)) {}
  ~ErrandRunner() { Stop(); }

  void Run(core::Errand errand);

  // Kills the prologs, which run again after a restart, and gives the rest a few seconds.
  void Stop();

 private:
  using Attempt = std::pair<JobId, uint32_t>;

  void RunProlog(const core::Errand& errand);
  bool IsWanted(Attempt attempt);
  bool IsOutOfTime() const;

  const PrologEnded prolog_ended_;
  std::mutex mutex_;
  std::set<Attempt> wanted_prologs_;
  std::atomic<size_t> waiting_ = 0;
  std::atomic<Time> stop_time_{Time::max()};
  Workers prologs_{32};
  Workers epilogs_{16};
  Workers triggers_{4};
  Workers completions_{1};
};

}  // namespace sluice::rpc
