// Where and when jobs fit that have to start together: the components of a heterogeneous job.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ctld/sched/plan.h"
#include "ctld/sched/queue.h"

namespace sluice::sched {

// The entries of one job, in the order in which they are to be tried.
using Member = std::vector<Entry*>;

struct Seat {
  Entry* entry = nullptr;
  Placement placement;
};

// Both give a seat for each member in turn, or none at all, and leave the plan as it was. Neither
// preempts.
std::vector<Seat> FitGangNow(Plan& plan, std::span<const Member> members, const NodeSet& nodes);
// Tries a bounded number of moments, so on a crowded plan it may miss the first, or find none.
std::vector<Seat> FitGangEarliest(Plan& plan, std::span<const Member> members, Time from);

}  // namespace sluice::sched
