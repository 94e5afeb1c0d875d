#pragma once

#include <optional>
#include <vector>

#include "ctld/sched/demand.h"
#include "ctld/sched/plan.h"

namespace sluice::sched {

// A node, and a moment before which it has no room for any part of a job.
struct Prospect {
  Time not_before;
  NodeIndex node = 0;
};

// A digest of the plan in flat arrays. Reading every node's timeline for every job that gets a
// place is most of the cost of a pass, and this spares a job the nodes that free up too late for
// it.
class Outlook {
 public:
  // One of these must follow every change to the plan's places.
  void Reset();
  void Touch(const Placement& placement);

  // For the usable nodes that the job may have.
  std::vector<Prospect> Prospects(Plan& plan, const Request& request, const Demand& demand);

 private:
  // When some share of a node's CPUs or memory is free, in seconds from `origin_`.
  struct Spells {
    int32_t first = 0;
    // The last spell has no end. A job that is longer than all the others must wait for it.
    int32_t last = 0;
    int32_t longest_other = 0;
  };

  void Digest(Plan& plan, NodeIndex node);
  Spells* Rung(size_t dimension, int64_t rung);
  int32_t Offset(Time time) const;

  // Whose view of the nodes this is.
  Rights rights_;
  uint32_t uses_ = 0;
  Time origin_;
  // For each node, the ledger's version that was digested, or 0.
  std::vector<uint64_t> versions_;
  // By dimension, then by rung, then by node.
  std::vector<Spells> spells_;
};

// FitEarliest of search.h, for a caller that asks about many jobs.
std::optional<Placement> FitEarliest(Plan& plan, const Request& request, Time from,
                                     Outlook& outlook);

}  // namespace sluice::sched
