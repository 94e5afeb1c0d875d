// The figures of a replay, for people, for programs and as a picture.
#pragma once

#include <string>

#include "ctld/sim/replay.h"

namespace sluice::sim {

struct Metrics {
  size_t jobs = 0;
  size_t cut_short = 0;
  // In seconds.
  double mean_wait = 0;
  Duration max_wait{0};
  // The mean of max(1, (wait + run) / max(10 s, run)).
  double bounded_slowdown = 0;
  // The share of all CPU time from the first submission to the last end that jobs had.
  double utilisation = 0;
  Duration first_submit{0};
  Duration makespan{0};
};

// All of these require a replay with at least one outcome.
Metrics Measure(const Replay& replay);
std::string TextReport(const Replay& replay);
std::string JsonReport(const Replay& replay);

// The CPUs in use and the length of the queue, against time.
std::string SvgChart(const Replay& replay);

}  // namespace sluice::sim
