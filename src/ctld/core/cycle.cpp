#include "ctld/core/cycle.h"

#include "ctld/core/dispatch.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/job_timers.h"
#include "ctld/core/journal.h"
#include "ctld/core/limits.h"
#include "ctld/core/node_health.h"
#include "ctld/core/orders.h"
#include "ctld/core/queueing.h"
#include "ctld/core/reservation_upkeep.h"
#include "ctld/core/triggers.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

void RefreshUsage(State& state) {
  const Settings& settings = state.settings();
  ChargeRunningJobs(state);
  RecalculateFairShare(state);
  const PrioritySettings& priority = settings.priority;
  // Limits on minutes loosen as time passes.
  if (settings.enforce.limits ||
      (priority.multifactor && (priority.weight_age > 0 || priority.weight_fair_share > 0))) {
    if (!state.refresh_from) state.refresh_from = JobId{};
  }
}

void Fire(State& state, const Timer& timer) {
  const Settings& settings = state.settings();
  switch (timer.kind) {
    case Timer::Kind::kJob: {
      Job& job = state.jobs.at(JobId{timer.subject});
      job.wake = sched::kNever;
      return WakeJob(state, job);
    }
    case Timer::Kind::kNode:
      state.inventory.nodes[timer.subject].wake = sched::kNever;
      return WakeNode(state, timer.subject);
    case Timer::Kind::kPing: {
      v1::NodeOrder ping;
      ping.mutable_ping();
      for (const Node& node : state.inventory.nodes) Send(state, node, ping);
      state.effects.pinged = true;
      state.timers.insert({state.now + PingInterval(settings), timer.kind});
      return;
    }
    case Timer::Kind::kPriorities:
      RefreshUsage(state);
      AskForPurge(state);
      state.timers.insert(
          {state.now + std::max(settings.priority.calc_period, Duration{1}), timer.kind});
      return;
    case Timer::Kind::kReservations:
      state.reservation_wake = sched::kNever;
      return WakeReservations(state);
    case Timer::Kind::kBudgets:
      state.accounting->wake = sched::kNever;
      return EnforceBudgets(state);
    case Timer::Kind::kTriggers:
      return WakeTriggers(state);
  }
}

void ResumeYielding(State& state) {
  for (const JobId id : std::vector(state.yielding.begin(), state.yielding.end())) {
    Job& job = state.jobs.at(id);
    if (std::ranges::all_of(job.nodes, [&](NodeIndex node) {
          return node == kNoNode || state.ledger->CanResume(node, id);
        })) {
      ResumeJob(state, job);
    }
  }
}

// After the clock was set back, what recurs would otherwise pause for as long.
void BringRoundsForward(State& state) {
  for (const Timer::Kind kind : {Timer::Kind::kPing, Timer::Kind::kPriorities}) {
    if (std::erase_if(state.timers, [&](const Timer& timer) { return timer.kind == kind; }) > 0)
      state.timers.insert({state.now, kind});
  }
}

}  // namespace

void Advance(State& state, Time now) {
  if (now < std::exchange(state.now, now)) BringRoundsForward(state);
  if (now < state.accounting->charged_until) ChargeRunningJobs(state);
  while (!state.timers.empty() && state.timers.begin()->time <= now) {
    Fire(state, state.timers.extract(state.timers.begin()).value());
  }
}

void ReconsiderDependents(State& state) {
  while (!state.to_reconsider.empty()) {
    Job* job = state.FindJob(state.to_reconsider.extract(state.to_reconsider.begin()).value());
    if (job != nullptr && job->IsPending()) Reconsider(state, *job);
  }
}

void Schedule(State& state, uint64_t work) {
  ReconsiderDependents(state);
  ReplaceReservedNodes(state);
  if (state.refresh_from) RefreshPriorities(state, work);
  // Old priorities must not be weighed against new ones.
  if (state.refresh_from || !state.planner->HasWork()) return;
  RunPlanner(state, work);
  ReplaceReservedNodes(state);
  // Only now is it certain that no job of a higher rank wants the CPUs that they lent.
  if (!state.planner->HasWork()) ResumeYielding(state);
}

bool HasWork(const State& state) {
  return state.planner->HasWork() || !state.to_reconsider.empty() || state.refresh_from;
}

Effects TakeEffects(State& state) {
  // A job's end and what it means for those that wait for it are stored together.
  ReconsiderDependents(state);
  for (const JobId id : std::exchange(state.changed_jobs, {})) {
    Job& job = state.jobs.at(id);
    job.changed = false;
    ArmTimer(state, job);
    state.effects.changes.jobs.push_back(job);
  }
  return std::exchange(state.effects, {});
}

Time NextWake(const State& state) {
  return state.timers.empty() ? sched::kNever : state.timers.begin()->time;
}

}  // namespace sluice::core
