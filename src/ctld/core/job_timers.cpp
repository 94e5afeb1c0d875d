#include "ctld/core/job_timers.h"

#include "ctld/core/allocation.h"
#include "ctld/core/attendance.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/mail.h"
#include "ctld/core/options.h"
#include "ctld/core/orders.h"
#include "ctld/core/preempt_policy.h"
#include "ctld/core/queueing.h"
#include "ctld/core/roster.h"
#include "ctld/core/step_lifecycle.h"

namespace sluice::core {
namespace {

using sched::kNever;
using Spec = v1::JobSpec;

constexpr std::pair<Spec::MailEvent, int> kTimeLimitMails[] = {
    {Spec::MAIL_TIME_LIMIT_50, 50},
    {Spec::MAIL_TIME_LIMIT_80, 80},
    {Spec::MAIL_TIME_LIMIT_90, 90},
    {Spec::MAIL_TIME_LIMIT, 100},
};

// The first moment at which a pending job could no longer end by its deadline.
Time DeadlineMissed(const Job& job) {
  if (job.spec->deadline() == 0) return kNever;
  const Spec spec = job.spec->UnpackDemands();
  const uint32_t least = spec.time_min() > 0     ? spec.time_min()
                         : spec.has_time_limit() ? job.status.time_limit()
                                                 : 1;
  return FromUnix(spec.deadline()) - LengthOf(least) + Duration{1};
}

Time WarningTime(const Job& job) {
  if (!job.spec->has_warning() || job.notes.run().warned() || job.status.end_time() == 0)
    return kNever;
  // The script gets a moment to set its trap, however short the time limit is.
  constexpr int64_t kLeastRun = 2;
  return FromUnix(std::max(job.status.end_time() - job.spec->UnpackDemands().warning().seconds(),
                           job.status.start_time() + kLeastRun));
}

Time MailTime(const Job& job, Spec::MailEvent event, int percent) {
  const bool wanted = (job.spec->mail_events() & ~job.notes.run().mailed() & event) != 0;
  if (!wanted || job.status.end_time() == 0 || job.status.preempt_time() != 0) return kNever;
  return FromUnix(job.status.end_time()) -
         LengthOf(job.status.time_limit()) * (100 - percent) / 100;
}

Time PurgeTime(const State& state, const Job& job) {
  const Duration age = state.settings().min_job_age;
  return age == Duration{0} ? kNever : FromUnix(job.status.end_time()) + age;
}

Time NextWake(const State& state, const Job& job) {
  if (job.IsDone()) return PurgeTime(state, job);
  Time next = kNever;
  const auto if_ahead = [&](Time time) {
    if (time > state.now) next = std::min(next, time);
  };
  if (job.IsPending()) {
    next = DeadlineMissed(job);
    if_ahead(BeginTime(job));
    if_ahead(job.bids_expire);
    for (const records::Condition& condition : job.notes.conditions())
      if_ahead(FromUnix(condition.due_time()));
    if (job.spec->max_switches() > 0)
      if_ahead(FromUnix(job.status.eligible_time()) +
               SwitchWait(state.settings(), job.spec->UnpackDemands()));
  } else if (job.IsRunning()) {
    next = std::min({KillTime(state, job), WarningTime(job), NextStepWake(job)});
    for (const auto& [event, percent] : kTimeLimitMails)
      next = std::min(next, MailTime(job, event, percent));
    if_ahead(FromUnix(job.status.start_time()) + PreemptPolicyOf(state, job).exempt);
  }
  return std::min(next, DesertionTime(job));
}

void WakeRunning(State& state, Job& job) {
  WakeSteps(state, job);
  records::JobNotes::Run& run = *job.notes.mutable_run();
  for (const auto& [event, percent] : kTimeLimitMails) {
    if (MailTime(job, event, percent) > state.now) continue;
    run.set_mailed(run.mailed() | event);
    SendMail(state, job, event);
  }
  if (WarningTime(job) <= state.now) {
    run.set_warned(true);
    v1::NodeOrder order = OrderFor(job);
    const Spec::Warning warning = job.spec->UnpackDemands().warning();
    order.mutable_signal()->set_signal(warning.signal());
    if (warning.batch()) order.mutable_signal()->set_target(v1::SignalRequest::TARGET_BATCH);
    SendToNodes(state, job, order);
  }
  state.Touch(job);
  if (KillTime(state, job) > state.now) {
    // It may have become preemptible.
    SyncHolds(state, job);
    state.planner->Invalidate();
  } else if (job.status.preempt_time() != 0) {
    EndPreemptedJob(state, job);
  } else {
    EndJob(state, job, {v1::JOB_TIMEOUT, "TimeLimit", v1::NodeOrder::Terminate::CAUSE_TIME_LIMIT});
  }
}

}  // namespace

void ArmTimer(State& state, Job& job) {
  state.SetTimer(Timer::Kind::kJob, Raw(job.id), job.wake, NextWake(state, job));
}

void WakeJob(State& state, Job& job) {
  if (DesertionTime(job) <= state.now) return EndDesertedJob(state, job);
  if (job.IsPending()) {
    if (DeadlineMissed(job) <= state.now) return EndJob(state, job, {v1::JOB_DEADLINE, "DeadLine"});
    return Reconsider(state, job);
  }
  if (job.IsRunning()) return WakeRunning(state, job);
  // A job with changes has its timer set again when they are taken.
  if (job.IsDone() && !job.changed) Purge(state, job);
}

}  // namespace sluice::core
