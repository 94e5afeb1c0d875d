#pragma once

#include <optional>
#include <vector>

#include "ctld/sched/plan.h"

namespace sluice::sched {

struct Preemption {
  // Starts now, although the job can only do so once the victims are out of the way.
  Placement placement;
  // Empty if enough jobs are on their way out already. None of them could be spared.
  std::vector<JobId> victims;
};

// Where a job that cannot start now could, on `nodes`, at the cost of few jobs of a lower rank.
std::optional<Preemption> PlanPreemption(Plan& plan, const Request& request, const NodeSet& nodes);

// False only if that fails for this request and for all that want more time or memory.
bool MightFitByPreempting(Plan& plan, const Request& request, const NodeSet& nodes);

}  // namespace sluice::sched
