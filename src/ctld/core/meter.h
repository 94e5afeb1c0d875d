// What the jobs of an association or a QOS have, and have used.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/types.h"
#include "ctld/sched/node_set.h"

namespace sluice::core {

// Amounts by dimension. The first counts jobs, so its use is wall-clock time. The rest are TRES, in
// the order of `Accounting::tres`.
using Amounts = std::vector<int64_t>;
inline constexpr size_t kJobsDimension = 0;
inline constexpr size_t kCpuDimension = 1;
inline constexpr size_t kNodeDimension = 4;
inline constexpr size_t kBillingDimension = 5;

struct Meter {
  struct Dimension {
    int64_t held = 0;
    // Of the running jobs, scaled by UsageFactor: the sum of their amounts, and the same weighted
    // by when each was last charged and by when it will end, both in seconds after `origin`.
    double rate = 0;
    double since = 0;
    double until = 0;
    // Amount times seconds, decayed to `Accounting::charged_until`: with the meters below this
    // one, and without.
    double used = 0;
    double own = 0;
  };

  // A waiting job's place in the plan.
  struct Planned {
    JobId job{};
    uint32_t alternative = 0;
    Amounts amounts;
    std::vector<sched::NodeIndex> nodes;
  };

  // Under which its own use is stored; empty if it is not.
  std::string record;
  bool decays = true;
  Time origin;
  std::vector<Dimension> dimensions;
  int64_t submitted = 0;
  int64_t accruing = 0;
  // How many of the jobs are on each node.
  std::unordered_map<sched::NodeIndex, uint32_t> nodes;
  std::vector<Planned> planned;

  double Seconds(Time time) const { return static_cast<double>((time - origin).count()); }

  // With what running jobs have yet to be charged for.
  double UsedBy(size_t dimension, Time now) const {
    const Dimension& own = dimensions[dimension];
    return own.used + own.rate * Seconds(now) - own.since;
  }
  double RemainingAt(size_t dimension, Time now) const {
    const Dimension& own = dimensions[dimension];
    return std::max(own.until - own.rate * Seconds(now), 0.0);
  }
};

struct Regime;
struct Rule;

// What a job takes.
struct Need {
  Amounts amounts;
  // The most on any one node.
  Amounts per_node;
  Duration length{0};
  // Ascending; empty before they are known.
  std::vector<sched::NodeIndex> nodes;
};

// A limit that is in a job's way, and what counts against it.
struct Excess {
  const Rule* rule = nullptr;
  int64_t used = 0;
};

// What a job adds to the meters of its regime.
struct Tally {
  const Regime* regime = nullptr;
  int64_t submitted = 0;
  int64_t accruing = 0;
  // From its start until it is gone from its nodes.
  Amounts amounts;
  std::vector<sched::NodeIndex> nodes;
  bool running = false;
  Time since;
  Time until;
};

}  // namespace sluice::core
