// Holding a job against the limits of its association and QOS.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ctld/core/accounting.h"
#include "ctld/core/terms.h"

namespace sluice::core {

// The least that a job with these terms takes, or what it takes with a placement.
Need NeedOf(const State& state, const v1::JobSpec& spec, const Terms& terms);
Need NeedOf(const State& state, std::string_view licenses, const Partition& partition,
            const sched::Placement& placement);

// The first limit on one job that it breaks.
std::optional<Excess> ExcessOfJob(const Regime& regime, const Need& need);
// The same, or a limit on many jobs that it would break all by itself.
std::optional<Excess> ExcessByItself(const Regime& regime, const Need& need);
// The first limit of either sort that it would break if it started now.
std::optional<Excess> ExcessNow(const State& state, const Regime& regime, const Need& need);

// The same for one of `all`, which would start together.
struct Claimant {
  const Regime* regime = nullptr;
  Need need;
};
std::optional<Excess> ExcessWithOthers(const State& state, const Claimant& claimant,
                                       std::span<const Claimant> all);

// Whether it leaves room, within the limits, for the jobs that have a place in the plan. When they
// are to start does not matter, since a job that meets a limit loses its place.
bool LeavesRoom(const Regime& regime, const Need& need, const sched::Rank& rank);
void NotePlace(State& state, const Regime& regime, Need need, const sched::Rank& rank);
void ForgetPlaces(State& state);

// The nodes that add nothing to any count of nodes that is at its limit; nothing if none is.
std::optional<NodeSet> NodesWithinLimits(const State& state, const Regime& regime);

// For `count` more jobs, which so far have counted under `former`, if any.
Status CheckSubmitLimits(const State& state, const Regime& regime, int64_t count,
                         const Regime* former);

// "account physics has GrpTRES=cpu=4, and 3 are in use".
std::string Describe(const State& state, const Excess& excess);
Refusal RefusalFor(const State& state, const Excess& excess);

// Ends the jobs whose GrpTRESMins or GrpWall has run out, and sets the time for the next look.
void EnforceBudgets(State& state);
// Brings that time forward for a job that has started.
void WatchBudgets(State& state, const Job& job);

}  // namespace sluice::core
