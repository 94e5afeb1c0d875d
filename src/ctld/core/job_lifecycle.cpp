#include "ctld/core/job_lifecycle.h"

#include <csignal>
#include <cstring>

#include "ctld/core/allocation.h"
#include "ctld/core/controller_prolog.h"
#include "ctld/core/dependency.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_completion.h"
#include "ctld/core/job_events.h"
#include "ctld/core/limits.h"
#include "ctld/core/mail.h"
#include "ctld/core/node_reboot.h"
#include "ctld/core/orders.h"
#include "ctld/core/preempt_policy.h"
#include "ctld/core/queueing.h"
#include "ctld/core/reservation_access.h"
#include "ctld/core/reservation_upkeep.h"
#include "ctld/core/roster.h"
#include "ctld/core/step_lifecycle.h"
#include "ctld/core/terms.h"
#include "ctld/core/triggers.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

using Terminate = v1::NodeOrder::Terminate;

void ShowTermsIn(const State& state, Job& job, const Partition& partition) {
  const v1::JobSpec spec = job.spec->UnpackDemands();
  const Result<Terms> terms = ResolveTerms(state, spec, partition);
  if (terms.ok()) ShowTerms(state, spec, *terms, job);
}

void AddBatchStep(const Settings& settings, Job& job) {
  v1::Step& step = *job.status.add_steps();
  step.set_id("batch");
  step.set_name("batch");
  step.set_state(v1::JOB_RUNNING);
  step.set_start_time(job.status.start_time());
  *step.add_shares() =
      *std::ranges::find(job.status.shares(), job.status.batch_host(), &v1::NodeShare::node);
  SumUpShares(settings, step);
  step.clear_shares();
  step.set_tasks(1);
}

void EnterReservation(const State& state, Job& job, sched::ReservationId id) {
  const Reservation& reservation = *std::ranges::find(state.reservations, id, &Reservation::id);
  const int64_t end = EndOfJobsIn(state.settings(), reservation);
  job.status.set_reservation(reservation.name());
  job.notes.mutable_run()->set_reservation_end(end);
  if (end != 0 && job.spec->time_min() > 0) {
    const int64_t left = std::max<int64_t>((end - ToUnix(state.now)) / 60, job.spec->time_min());
    job.status.set_time_limit(std::min<int64_t>(job.status.time_limit(), left));
  }
}

void UpdateEndTime(v1::JobStatus& status) {
  const bool unlimited = status.time_limit() == kUnlimited;
  status.set_end_time(unlimited ? 0
                                : status.start_time() + status.seconds_suspended() +
                                      int64_t{status.time_limit()} * 60);
}

void SendDeadline(State& state, const Job& job) {
  v1::NodeOrder order = OrderFor(job);
  order.set_deadline(ShepherdDeadline(state, job));
  SendToNodes(state, job, order);
}

// Follows a change in how long the job will have its nodes, or in how firmly.
void Replan(State& state, Job& job) {
  SyncHolds(state, job);
  state.planner->Invalidate();
  state.Touch(job);
}

void SendSuspension(State& state, Job& job) {
  v1::NodeOrder order = OrderFor(job);
  order.set_suspended(job.IsSuspended());
  SendToNodes(state, job, order);
  SendDeadline(state, job);
  Replan(state, job);
}

std::string SignalReason(int signal) {
  const char* description = sigdescr_np(signal);
  std::string text =
      description != nullptr ? description : fmt::format("Real-time signal {}", signal - SIGRTMIN);
  std::ranges::replace(text, ' ', '_');
  return fmt::format("RaisedSignal:{}({})", signal, text);
}

Duration RequeueDelay(const Settings& settings) {
  return Duration{settings.scheduler_parameters.Number(
      "requeue_delay", settings.auth_info.Number("cred_expire", 120))};
}

// Closes the attempt, and opens the next one.
void BeginNextAttempt(State& state, Job& job) {
  state.effects.changes.past_attempts.push_back(job);
  v1::JobStatus next;
  next.set_restarts(job.status.restarts() + 1);
  next.set_hold(job.status.hold());
  next.set_boosted(job.status.boosted());
  next.set_submit_time(ToUnix(state.now));
  *next.mutable_partition() = job.spec->partition();
  *next.mutable_reservation() = job.spec->reservation();
  next.set_admin_comment(job.status.admin_comment());
  // These say why the last attempt failed, for as long as the job waits.
  next.set_failed_node(job.status.failed_node());
  next.set_system_comment(job.status.system_comment());
  if (job.InArray()) *next.mutable_array() = job.status.array();
  if (job.status.has_het()) *next.mutable_het() = job.status.het();
  const Partition* partition = state.inventory.FindPartition(job.status.partition());
  job.status = std::move(next);
  job.SetRequestedTres({});
  if (partition != nullptr) ShowTermsIn(state, job, *partition);
  job.nodes.clear();
  if (!job.notes.run().requeue_at_once())
    job.notes.set_not_before(ToUnix(state.now + RequeueDelay(state.settings())));
  job.notes.clear_run();
}

void AfterArrayChange(State& state, const Job& job) {
  if (!job.InArray()) return;
  const Array& array = state.arrays.at(job.SubmissionId());
  if (array.throttle > 0) ApplyThrottle(state, array);
}

// The attempt has ended and has no node left.
void Conclude(State& state, Job& job) {
  const bool requeue = job.notes.run().requeue();
  NoteReservationUse(state, job);
  // Otherwise it was concluded before, and is only being requeued.
  if (job.status.completing()) {
    CountEnd(state, job);
    RecordCompletion(state, job);
    if (!job.status.shares().empty()) RunControllerEpilog(state, job);
  }
  if (requeue) SendMail(state, job, v1::JobSpec::MAIL_REQUEUE);
  {
    const Relisting relisting(state, job);
    job.status.set_completing(false);
    for (v1::Step& step : *job.status.mutable_steps()) {
      if (step.end_time() != 0) continue;
      step.set_state(v1::JOB_CANCELLED);
      step.set_end_time(job.status.end_time());
    }
    if (!job.nodes.empty()) SyncHolds(state, job);
    if (requeue) BeginNextAttempt(state, job);
  }
  Recount(state, job);
  AfterArrayChange(state, job);
  v1::JobEvent& event = Announce(state, job);
  if (requeue) return Reconsider(state, job);

  SendMail(state, job, v1::JobSpec::MAIL_END);
  WakeDependents(state, job);
  const Array* array = job.InArray() ? &state.arrays.at(job.SubmissionId()) : nullptr;
  const bool whole = array == nullptr || array->IsDone();
  TriggerOnEnd(state, job, whole);
  if (!whole) return;
  Fate& fate = state.effects.finished.emplace_back(job.SubmissionId(), Fate{}).second;
  if (array != nullptr) {
    fate = array->fate;
  } else {
    fate.Add(job.status);
  }
  SetOutcome(fate, event);
}

Ending EndingByPreemption(const State& state, const Job& job) {
  return {.state = v1::JOB_PREEMPTED,
          .cause = Terminate::CAUSE_PREEMPTION,
          .requeue = MayRequeue(state.settings(), job) &&
                     PreemptPolicyOf(state, job).mode == v1::PREEMPT_REQUEUE};
}

Ending EndingByExit(const State& state, Job& job, const v1::AttemptReport& report) {
  const Settings& settings = state.settings();
  const v1::ExitStatus& exit = report.exit();
  if (report.timed_out()) return {v1::JOB_TIMEOUT, "TimeLimit", Terminate::CAUSE_TIME_LIMIT};
  if (job.status.preempt_time() != 0) return EndingByPreemption(state, job);
  if (report.usage().oom_kills() > 0)
    return {v1::JOB_OUT_OF_MEMORY, "OutOfMemory", Terminate::CAUSE_FINISHED};
  Ending ending{.state = v1::JOB_FAILED, .cause = Terminate::CAUSE_FINISHED};
  if (exit.signal() != 0) {
    ending.reason = SignalReason(exit.signal());
    return ending;
  }
  if (exit.code() == 0) ending.state = v1::JOB_COMPLETED;
  if (exit.code() != 0) ending.reason = "NonZeroExitCode";
  if (!HasScript(job)) return ending;
  const bool hold = settings.requeue_exit_hold.contains(exit.code());
  ending.requeue = hold || settings.requeue_exit.contains(exit.code());
  if (hold) HoldJob(job, v1::JobStatus::HOLD_USER);
  return ending;
}

void EndOneJob(State& state, Job& job, Ending ending) {
  INVARIANT(!job.HasEnded());
  v1::JobStatus& status = job.status;
  if (!job.bids.empty()) state.planner->Invalidate();
  Dequeue(state, job);
  if (job.IsSuspended())
    status.set_seconds_suspended(status.seconds_suspended() + ToUnix(state.now) -
                                 status.suspend_time());
  {
    const Relisting relisting(state, job);
    status.set_state(ending.state);
    status.set_completing(true);
  }
  status.set_reason(std::move(ending.reason));
  status.set_end_time(
      std::max(ToUnix(std::min(ending.time.value_or(state.now), state.now)), status.start_time()));
  job.notes.mutable_run()->set_cause(ending.cause);
  job.notes.mutable_run()->set_requeue(ending.requeue);
  state.Log("job {} ends as {}{}", Label(job), StateName(ending.state),
            ending.requeue ? " and is requeued" : "");

  const bool has_nodes = !std::ranges::all_of(status.shares(), &v1::NodeShare::released);
  if (has_nodes || ending.requeue) Announce(state, job);
  if (!has_nodes) return Conclude(state, job);
  AbortControllerProlog(state, job);
  Replan(state, job);
  v1::NodeOrder order = OrderFor(job);
  order.mutable_terminate()->set_cause(ending.cause);
  SendToNodes(state, job, order);
}

}  // namespace

void Reconsider(State& state, Job& job) {
  if (job.notes.conditions().empty()) return Enqueue(state, job);
  for (const uint32_t task : TasksToJudgeApart(state, job).ToVector()) {
    if (Job& part = SplitTask(state, job, task); &part != &job) Reconsider(state, part);
  }
  Judge(state, job);
  if (VerdictOf(job.notes) == records::Condition::FAILED) {
    if (!job.notes.invalid_dependency_mailed())
      SendMail(state, job, v1::JobSpec::MAIL_INVALID_DEPEND);
    job.notes.set_invalid_dependency_mailed(true);
    const Settings& settings = state.settings();
    const v1::JobSpec spec = job.spec->UnpackDemands();
    const bool kill = spec.has_kill_on_invalid_dependency()
                          ? spec.kill_on_invalid_dependency()
                          : settings.dependency_parameters.Has("kill_invalid_depend") ||
                                settings.scheduler_parameters.Has("kill_invalid_depend");
    if (kill) return EndJob(state, job, {.reason = "DependencyNeverSatisfied"});
  }
  Enqueue(state, job);
}

void StartJob(State& state, Job& job, const sched::Shape& shape, const sched::Placement& placement,
              bool backfilled) {
  INVARIANT(job.IsPending());
  const Partition& partition = state.inventory.partitions[shape.partition];
  v1::JobStatus& status = job.status;
  {
    const Relisting relisting(state, job);
    status.set_state(v1::JOB_RUNNING);
  }
  ShowTermsIn(state, job, partition);
  if (const Duration length = placement.window.end - placement.window.begin;
      length < LengthOf(status.time_limit())) {
    status.set_time_limit(std::chrono::floor<Minutes>(length).count());
  }
  if (shape.rights.reservation != sched::ReservationId::kNone)
    EnterReservation(state, job, shape.rights.reservation);
  status.set_partition(partition.name());
  status.set_backfilled(backfilled);
  status.set_start_time(ToUnix(state.now));
  status.clear_reason();
  status.clear_dependency();
  status.clear_failed_node();
  status.clear_system_comment();
  UpdateEndTime(status);
  RecordPlacement(state, job, shape, placement);
  if (HasScript(job)) AddBatchStep(state.settings(), job);
  SyncHolds(state, job);
  // This may drop `shape`.
  Dequeue(state, job);

  if (AwaitsAllNodes(state.settings(), job)) {
    for (const v1::NodeShare& share : status.shares())
      job.notes.mutable_run()->add_unready(share.node());
  }
  WatchBudgets(state, job);
  state.Log("job {} starts on {} in partition {}", Label(job), status.nodes(), partition.name());
  BeginControllerProlog(state, job);
  CountStart(state, job);
  Announce(state, job);
  SendMail(state, job, v1::JobSpec::MAIL_BEGIN);
  WakeDependents(state, job);
  AfterArrayChange(state, job);
}

void EndJob(State& state, Job& job, Ending ending) {
  if (!job.status.has_het()) return EndOneJob(state, job, std::move(ending));
  const bool by_itself =
      LeaderOf(job) != job.id && job.IsActive() &&
      (ending.cause == Terminate::CAUSE_CANCELLED || ending.cause == Terminate::CAUSE_TIME_LIMIT);
  for (const JobId id : by_itself ? std::vector{job.id} : ComponentsOf(state, job)) {
    Job& component = state.jobs.at(id);
    if (component.HasEnded() && !ending.requeue) continue;
    if (job.status.has_cancelled_by()) component.status.set_cancelled_by(job.status.cancelled_by());
    component.HasEnded() ? RequeueJob(state, component) : EndOneJob(state, component, ending);
  }
}

void EndAllocation(State& state, Job& job, const v1::ExitStatus& exit) {
  v1::AttemptReport report;
  *report.mutable_exit() = *job.status.mutable_exit() = exit;
  report.mutable_usage()->set_oom_kills(job.notes.run().last_step_ran_out_of_memory() ? 1 : 0);
  EndJob(state, job, EndingByExit(state, job, report));
}

void AbandonJob(State& state, Job& job) {
  job.status.set_system_comment(
      job.spec->kind() == v1::JobSpec::KIND_FOR_STEP ? "its srun is gone" : "its salloc is gone");
  state.Log("job {} is cancelled, since {}", Label(job), job.status.system_comment());
  EndJob(state, job, {});
}

void ScriptEnded(State& state, Job& job, const v1::AttemptReport& report) {
  const v1::ExitStatus& exit = report.exit();
  *job.status.mutable_exit() = exit;
  v1::Step& step = *job.status.mutable_steps(0);
  if (step.end_time() == 0) {
    const bool cut_short = job.HasEnded() || exit.signal() != 0;
    step.set_state(report.usage().oom_kills() > 0 ? v1::JOB_OUT_OF_MEMORY
                   : cut_short                    ? v1::JOB_CANCELLED
                   : exit.code() == 0             ? v1::JOB_COMPLETED
                                                  : v1::JOB_FAILED);
    const int64_t end =
        report.end_time() != 0 ? std::min(report.end_time(), ToUnix(state.now)) : ToUnix(state.now);
    step.set_end_time(std::max(end, step.start_time()));
  }
  *step.mutable_exit() = exit;
  *step.mutable_usage() = report.usage();
  state.Touch(job);
  if (job.HasEnded()) return;
  Ending ending = EndingByExit(state, job, report);
  ending.time = FromUnix(step.end_time());
  EndJob(state, job, std::move(ending));
}

void ReleaseShare(State& state, Job& job, int share) {
  job.status.mutable_shares(share)->set_released(true);
  TakeNodeFromSteps(state, job, job.status.shares(share).node(), false);
  if (const NodeIndex node = job.nodes[share]; node != kNoNode) {
    state.ledger->Remove(node, job.id);
    state.inventory.nodes[node].last_busy = state.now;
    TriggerOnNode(state, node);
    RebootIfIdle(state, node);
  }
  state.planner->Invalidate();
  state.Touch(job);
  if (job.HasEnded() && std::ranges::all_of(job.status.shares(), &v1::NodeShare::released))
    Conclude(state, job);
}

void LoseShare(State& state, Job& job, int share, std::string_view why) {
  const std::string& node = job.status.shares(share).node();
  if (job.IsActive()) {
    state.Warn("job {} lost node {}: {}", Label(job), node, why);
    job.status.set_failed_node(node);
    job.status.set_system_comment(fmt::format("{}: {}", node, why));
    TakeNodeFromSteps(state, job, node, true);
    const bool is_last =
        std::ranges::count(job.status.shares(), false, &v1::NodeShare::released) == 1;
    if ((HasScript(job) && node == job.status.batch_host()) || !job.spec->no_kill() || is_last) {
      EndJob(state, job,
             {v1::JOB_NODE_FAIL, "NodeDown", Terminate::CAUSE_NODE_FAILURE,
              MayRequeue(state.settings(), job)});
    }
  }
  ReleaseShare(state, job, share);
}

void RequeueJob(State& state, Job& job) {
  if (!job.HasEnded()) {
    return EndJob(state, job,
                  {.state = v1::JOB_REQUEUED, .cause = Terminate::CAUSE_REQUEUE, .requeue = true});
  }
  job.notes.mutable_run()->set_requeue(true);
  state.Touch(job);
  if (job.IsDone()) Conclude(state, job);
}

void CancelRequeue(State& state, Job& job) {
  const Relisting relisting(state, job);
  job.notes.mutable_run()->clear_requeue();
  job.status.set_state(v1::JOB_CANCELLED);
  Announce(state, job);
}

void PreemptJob(State& state, Job& job) {
  const PreemptPolicy policy = PreemptPolicyOf(state, job);
  if (policy.mode == v1::PREEMPT_SUSPEND) return SuspendJob(state, job, true);
  job.status.set_preempt_time(ToUnix(state.now));
  const Duration grace = policy.grace;
  if (grace == Duration{0} || job.IsSuspended()) return EndPreemptedJob(state, job);

  const int64_t end = ToUnix(state.now + grace);
  if (job.status.end_time() == 0 || end < job.status.end_time()) job.status.set_end_time(end);
  const Settings& settings = state.settings();
  const v1::JobSpec spec = job.spec->UnpackDemands();
  const bool own_signal =
      spec.has_warning() && (settings.preempt.parameters.Has("send_user_signal") ||
                             settings.slurmctld_parameters.Has("preempt_send_user_signal"));
  v1::NodeOrder order = OrderFor(job);
  order.mutable_signal()->set_signal(own_signal ? spec.warning().signal() : SIGTERM);
  if (own_signal && spec.warning().batch())
    order.mutable_signal()->set_target(v1::SignalRequest::TARGET_BATCH);
  job.notes.mutable_run()->set_warned(job.notes.run().warned() || own_signal);
  SendToNodes(state, job, order);
  SendDeadline(state, job);
  Replan(state, job);
}

void EndPreemptedJob(State& state, Job& job) { EndJob(state, job, EndingByPreemption(state, job)); }

void SuspendJob(State& state, Job& job, bool by_preemption) {
  const bool was_running = job.IsRunning();
  {
    const Relisting relisting(state, job);
    if (was_running) {
      job.status.set_seconds_before_suspend(RunTime(job.status, state.now).count());
      job.status.set_suspend_time(ToUnix(state.now));
    }
    job.status.set_state(v1::JOB_SUSPENDED);
    job.notes.mutable_run()->set_suspended_by_preemption(by_preemption);
  }
  if (was_running) Announce(state, job);
  SendSuspension(state, job);
}

void ResumeJob(State& state, Job& job) {
  v1::JobStatus& status = job.status;
  {
    const Relisting relisting(state, job);
    status.set_state(v1::JOB_RUNNING);
    job.notes.mutable_run()->clear_suspended_by_preemption();
  }
  status.set_seconds_suspended(status.seconds_suspended() + ToUnix(state.now) -
                               status.suspend_time());
  status.set_suspend_time(ToUnix(state.now));
  if (status.preempt_time() == 0) UpdateEndTime(status);
  Announce(state, job);
  SendSuspension(state, job);
  WatchBudgets(state, job);
}

void SetTimeLimit(State& state, Job& job, uint32_t limit) {
  if (limit > job.status.time_limit()) {
    job.notes.mutable_run()->clear_warned();
    job.notes.mutable_run()->clear_mailed();
  }
  job.status.set_time_limit(limit);
  if (job.status.preempt_time() == 0) UpdateEndTime(job.status);
  SendDeadline(state, job);
  Replan(state, job);
}

void SetReservationEnd(State& state, Job& job, int64_t end) {
  if (job.notes.run().reservation_end() == end) return;
  job.notes.mutable_run()->set_reservation_end(end);
  SendDeadline(state, job);
  Replan(state, job);
}

void HoldJob(Job& job, v1::JobStatus::Hold hold, std::string reason) {
  job.status.set_hold(hold);
  job.notes.set_hold_reason(std::move(reason));
}

}  // namespace sluice::core
