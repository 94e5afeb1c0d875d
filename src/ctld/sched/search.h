// Where and when a job fits. The planner, `--test-only` and `sluice why` all ask these functions.
#pragma once

#include <optional>

#include "ctld/sched/plan.h"

namespace sluice::sched {

// On idle nodes out of `nodes`, with no reservation in the way. The window is left empty.
std::optional<Placement> FitEmpty(const Ledger& ledger, const Request& request,
                                  const NodeSet& nodes);

// Starting now on usable nodes out of `nodes`, delaying nothing in the plan and preempting nobody.
// Among nodes of one weight it takes those whose gap is tightest.
std::optional<Placement> FitNow(Plan& plan, const Request& request, const NodeSet& nodes);

// False only if FitNow fails for this request and for all that want more time or memory.
bool MightFitNow(Plan& plan, const Request& request, const NodeSet& nodes);

// At the first moment from `from` on at which it delays nothing in the plan, preempting if it may.
// Among nodes of one weight it takes those that free up last, so that idle ones stay useful.
std::optional<Placement> FitEarliest(Plan& plan, const Request& request, Time from);

// Whether the job's licenses are free from now on for its length.
bool LicensesFree(Plan& plan, const Request& request);

// The first moment from `from` on at which they all are; kNever if there is none up to `latest`.
Time EarliestLicenses(Plan& plan, const Request& request, Time from, Time latest = kNever);

}  // namespace sluice::sched
