// Running a trace through a virtual cluster, and what comes of it.
#pragma once

#include <functional>
#include <vector>

#include "common/config/config.h"
#include "ctld/sim/trace.h"

namespace sluice::sim {

// What became of one job. Times count from the first submission.
struct Outcome {
  Duration submit{0};
  Duration end{0};
  // Of its last attempt, without suspensions.
  Duration run_time{0};
  uint32_t cpus = 0;
  // By its time limit, or by preemption.
  bool cut_short = false;

  // All the time for which it did not run, or ran in vain.
  Duration wait() const { return end - submit - run_time; }
};

struct Replay {
  std::vector<Outcome> outcomes;
  // The trace's, and the jobs that the cluster refused or never started.
  Skips skips;
  // Of the nodes that were in service.
  uint64_t cpus = 0;
  // Jobs that ran in the default partition because the cluster has none of the trace's name.
  size_t moved = 0;
};

// Is told now and then how many of the trace's jobs have been dealt with.
using Progress = std::function<void(size_t done)>;

// Refuses a trace of which no job could run.
Result<Replay> ReplayTrace(const Trace& trace, Config config, const Progress& progress = {});

}  // namespace sluice::sim
