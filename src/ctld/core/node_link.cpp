#include "ctld/core/node_link.h"

#include <algorithm>

#include "ctld/core/allocation.h"
#include "ctld/core/hardware_check.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/node_health.h"
#include "ctld/core/node_reboot.h"
#include "ctld/core/orders.h"
#include "ctld/core/step_lifecycle.h"

namespace sluice::core {
namespace {

using records::NodeRecord;
using Report = v1::AttemptReport;
using Terminate = v1::NodeOrder::Terminate;

constexpr uint32_t kLaunchFailuresToDrain = 3;
// The exit status that scripts know from Slurm for a job whose files could not be opened.
constexpr int kFileErrorSignal = 53;

std::pair<uint32_t, uint32_t> KeyOf(const v1::Attempt& attempt) {
  return {attempt.job_id(), attempt.number()};
}

void Forget(State& state, const Node& node, const v1::Attempt& attempt) {
  v1::NodeOrder order;
  *order.mutable_attempt() = attempt;
  order.mutable_forget();
  Send(state, node, std::move(order));
}

// Ends a drain of the controller's own, once its cause is gone.
void Undrain(State& state, NodeIndex index, NodeRecord::Cause cause) {
  Node& node = state.inventory.nodes[index];
  if (!node.record.drain() || node.record.cause() != cause) return;
  state.Log("node {} is back in service", node.name());
  ReturnToService(node);
  SaveNode(state, index);
}

// A launch has failed for a cause that lasts, such as a full spool. The node reports the attempt
// clean once that cause is gone.
bool IsObstructed(const Report& report) {
  return report.fault() == Report::FAULT_LAUNCH && report.phase() == Report::PHASE_PREPARING;
}

bool IsStuck(const Report& report) {
  return IsObstructed(report) ||
         (report.phase() != Report::PHASE_CLEAN && !report.unkillable().empty());
}

void ResumeUnlessStuck(State& state, NodeIndex index) {
  if (std::ranges::none_of(state.inventory.nodes[index].lingering,
                           [](const auto& entry) { return IsStuck(entry.second); })) {
    Undrain(state, index, NodeRecord::UNKILLABLE_PROCESS);
  }
}

// After a restore, say, the node may run jobs that this store has never heard of.
void OnForeignAttempt(State& state, NodeIndex index, const Report& report) {
  Node& node = state.inventory.nodes[index];
  if (report.phase() != Report::PHASE_CLEAN) {
    if (!node.foreign.insert(KeyOf(report.attempt())).second) return;
    return Drain(
        state, index,
        fmt::format("Runs job {} of another controller's store", report.attempt().job_id()),
        NodeRecord::FOREIGN_JOBS);
  }
  Forget(state, node, report.attempt());
  if (node.foreign.erase(KeyOf(report.attempt())) > 0 && node.foreign.empty())
    Undrain(state, index, NodeRecord::FOREIGN_JOBS);
}

// The node gets no job until this attempt is proved gone, since its resources count as free.
void OnAbandonedAttempt(State& state, NodeIndex index, const Report& report) {
  Node& node = state.inventory.nodes[index];
  if (report.phase() == Report::PHASE_CLEAN) {
    node.abandoned.erase(KeyOf(report.attempt()));
    Forget(state, node, report.attempt());
  } else if (node.abandoned.insert(KeyOf(report.attempt())).second) {
    v1::NodeOrder order;
    *order.mutable_attempt() = report.attempt();
    order.mutable_terminate()->set_cause(Terminate::CAUSE_NODE_FAILURE);
    Send(state, node, std::move(order));
  }
  RefreshNode(state, index);
}

// The script has not run, through the node's fault, so the job is given another chance.
void OnFailedLaunch(State& state, NodeIndex index, Job& job, const Report& report) {
  Node& node = state.inventory.nodes[index];
  const bool in_prolog = report.fault() == Report::FAULT_PROLOG;
  if (in_prolog) {
    Drain(state, index, "Prolog error");
  } else if (job.IsActive() && ++node.launch_failures >= kLaunchFailuresToDrain) {
    Drain(state, index, "Launches keep failing: " + report.detail());
  }
  if (!job.IsActive()) return;
  const Settings& settings = state.settings();
  const bool requeue =
      MayRequeue(settings, job) ||
      (in_prolog && HasScript(job) && settings.prolog_flags.Has("ForceRequeueOnFail"));
  if (requeue && !settings.scheduler_parameters.Has("nohold_on_prolog_fail")) {
    HoldJob(job, v1::JobStatus::HOLD_USER, "launch failed requeued held");
  }
  EndJob(state, job,
         {requeue ? v1::JOB_REQUEUED : v1::JOB_FAILED, "JobLaunchFailure",
          Terminate::CAUSE_NODE_FAILURE, requeue});
}

// For a job whose node has been drained for turning it down. It is not held, and does not wait.
void TryElsewhere(State& state, Job& job, bool nothing_has_run) {
  if (!job.IsActive()) return;
  const bool requeue = nothing_has_run || MayRequeue(state.settings(), job);
  for (const JobId id : ComponentsOf(state, job))
    state.jobs.at(id).notes.mutable_run()->set_requeue_at_once(true);
  EndJob(state, job,
         {requeue ? v1::JOB_REQUEUED : v1::JOB_FAILED, "JobLaunchFailure",
          Terminate::CAUSE_NODE_FAILURE, requeue});
}

// The job's srun or salloc has not been told of the nodes.
void OnStrays(State& state, NodeIndex index, Job& job, const Report& report) {
  Drain(state, index, report.detail());
  // The script of a heterogeneous job does not wait for the nodes of its later components.
  TryElsewhere(state, job, HasScript(job) || job.spec->kind() != v1::JobSpec::KIND_BATCH);
}

// The node is drained for as long as it is obstructed, or has a process that SIGKILL does not end.
void NoteLingering(State& state, NodeIndex index, const Report& report) {
  auto& lingering = state.inventory.nodes[index].lingering;
  const auto former = lingering.extract(KeyOf(report.attempt()));
  const bool was_stuck = former && IsStuck(former.mapped());
  const bool is_stuck = IsStuck(report);
  if (report.phase() == Report::PHASE_ENDED || is_stuck)
    lingering[KeyOf(report.attempt())] = report;
  if (is_stuck && !was_stuck) {
    Drain(state, index,
          report.unkillable().empty() ? report.detail()
                                      : fmt::format("Kill task failed (JobId={}): {}",
                                                    report.attempt().job_id(), report.unkillable()),
          NodeRecord::UNKILLABLE_PROCESS);
  }
  if (was_stuck) ResumeUnlessStuck(state, index);
}

void OnFault(State& state, NodeIndex index, Job& job, const Report& report) {
  const std::string& name = state.inventory.nodes[index].name();
  if (job.IsActive()) {
    state.Warn("job {} failed on {}: {}", Label(job), name, report.detail());
    job.status.set_system_comment(report.detail());
    if (report.fault() != Report::FAULT_JOB_FILES) job.status.set_failed_node(name);
  }
  if (report.fault() == Report::FAULT_JOB_FILES && HasScript(job)) {
    Report killed;
    killed.mutable_exit()->set_signal(kFileErrorSignal);
    ScriptEnded(state, job, killed);
  } else if (report.fault() == Report::FAULT_JOB_FILES) {
    // PAM has refused its owner, which is no fault of the node's.
    if (job.IsActive())
      EndJob(state, job, {v1::JOB_FAILED, "JobLaunchFailure", Terminate::CAUSE_NODE_FAILURE});
  } else if (report.fault() == Report::FAULT_STRAYS) {
    OnStrays(state, index, job, report);
  } else if (IsObstructed(report)) {
    TryElsewhere(state, job, HasScript(job) && name == job.status.batch_host());
  } else if (report.fault() != Report::FAULT_LOST) {
    OnFailedLaunch(state, index, job, report);
  }
}

void OnReady(State& state, NodeIndex index, Job& job) {
  auto& unready = *job.notes.mutable_run()->mutable_unready();
  const auto own = std::ranges::find(unready, state.inventory.nodes[index].name());
  if (own == unready.end()) return;
  unready.erase(own);
  state.Touch(job);
  if (!unready.empty() || !job.IsActive()) return;
  v1::NodeOrder order = OrderFor(job);
  order.mutable_release();
  SendToNodes(state, job, order);
}

void OnReport(State& state, NodeIndex index, const Report& report) {
  Node& node = state.inventory.nodes[index];
  if (!report.store_id().empty() && report.store_id() != state.store_id)
    return OnForeignAttempt(state, index, report);
  NoteLingering(state, index, report);
  Job* job = state.FindJob(JobId{report.attempt().job_id()});
  const bool current = job != nullptr && job->status.restarts() == report.attempt().number();
  const std::optional<int> share = current ? HeldShare(*job, index) : std::nullopt;
  if (!share) return OnAbandonedAttempt(state, index, report);

  const auto earlier_orders = std::ssize(state.effects.orders);
  if (report.fault() != Report::FAULT_NONE) {
    OnFault(state, index, *job, report);
  } else if (report.has_exit() && HasScript(*job) && node.name() == job->status.batch_host()) {
    node.launch_failures = 0;
    ScriptEnded(state, *job, report);
  } else if (report.phase() == Report::PHASE_READY) {
    OnReady(state, index, *job);
  }
  if (IsObstructed(report) && report.unkillable().empty()) {
    // The job need not wait for the node to mend.
    ReleaseShare(state, *job, *share);
    return OnAbandonedAttempt(state, index, report);
  }
  if (report.phase() != Report::PHASE_CLEAN) return;

  if (report.epilog_failed()) Drain(state, index, "Epilog error");
  job->status.set_leftover_processes(job->status.leftover_processes() +
                                     report.leftover_processes());
  if (job->IsActive() && report.timed_out())
    EndJob(state, *job, {v1::JOB_TIMEOUT, "TimeLimit", Terminate::CAUSE_TIME_LIMIT});
  // If the job is still running, this node has dropped it unasked.
  LoseShare(state, *job, *share, report.detail().empty() ? "its shepherd ended" : report.detail());
  // Told of the job's end, this node would only say again what it has said.
  auto& orders = state.effects.orders;
  const auto needless = std::ranges::remove_if(
      orders.begin() + earlier_orders, orders.end(), [&](const Order& order) {
        return order.message.has_terminate() && order.node == node.name() &&
               KeyOf(order.message.attempt()) == KeyOf(report.attempt());
      });
  orders.erase(needless.begin(), needless.end());
  Forget(state, node, report.attempt());
}

void OnStepReport(State& state, NodeIndex index, const v1::StepReport& report) {
  const Node& node = state.inventory.nodes[index];
  v1::NodeOrder forget;
  *forget.mutable_attempt() = report.attempt();
  forget.set_forget_step(report.step());
  Send(state, node, std::move(forget));
  Job* job = state.FindJob(JobId{report.attempt().job_id()});
  if (job == nullptr || job->status.restarts() != report.attempt().number() ||
      (!report.store_id().empty() && report.store_id() != state.store_id)) {
    return;
  }
  const bool srun_lost = NoteStepReport(state, *job, node.name(), report);
  // A step within the step has an srun of its own, and its loss is no matter to the job.
  if (srun_lost && job->spec->kind() == v1::JobSpec::KIND_FOR_STEP && report.step() == "0" &&
      job->IsActive()) {
    AbandonJob(state, *job);
  }
}

void Heard(State& state, NodeIndex index, bool daemon_is_new) {
  Node& node = state.inventory.nodes[index];
  node.last_heard = state.now;
  const bool was_silent = std::exchange(node.silent_since, std::nullopt).has_value();
  const uint32_t policy = state.settings().return_to_service;
  const bool down_for_silence =
      node.record.cause() == NodeRecord::NOT_RESPONDING || node.record.drain();
  if (node.record.down() && ((policy >= 1 && down_for_silence && (was_silent || daemon_is_new)) ||
                             (policy == 2 && daemon_is_new))) {
    state.Log("node {} is up again", node.name());
    node.record.clear_down();
    if (node.InService()) ClearReason(node);
    SaveNode(state, index);
  } else if (was_silent) {
    RefreshNode(state, index);
  }
}

// Repeats for one of the node's jobs whatever order the node may have missed.
void CatchUp(State& state, NodeIndex index, Job& job, bool is_held) {
  const Node& node = state.inventory.nodes[index];
  const int share = HeldShare(job, index).value();
  if (!is_held && job.notes.run().incarnations(share) != node.record.incarnation()) {
    return LoseShare(state, job, share, "the node rebooted or lost its spool");
  }
  if (!is_held && job.HasEnded()) return ReleaseShare(state, job, share);
  if (!is_held) SendLaunches(state, job, share, 1);

  CatchUpSteps(state, job, node);
  v1::NodeOrder order = OrderFor(job);
  if (job.HasEnded()) {
    order.mutable_terminate()->set_cause(job.notes.run().cause());
    return Send(state, node, std::move(order));
  }
  order.set_deadline(ShepherdDeadline(state, job));
  Send(state, node, order);
  if (job.status.suspend_time() != 0) {
    order.set_suspended(job.IsSuspended());
    Send(state, node, order);
  }
  if ((job.status.shares_size() > 1 || !HasScript(job)) && job.notes.run().unready().empty()) {
    order.mutable_release();
    Send(state, node, order);
  }
}

}  // namespace

Status Register(State& state, const v1::Registration& registration) {
  const std::optional<NodeIndex> index = state.inventory.FindNode(registration.node());
  if (!index) {
    return Refusal(Error::kInvalidNodeName)
        .Hint("the controller's slurm.conf has no node {}", registration.node());
  }
  Node& node = state.inventory.nodes[*index];
  node.connected = true;
  node.load = registration.load();
  node.abandoned.clear();
  node.foreign.clear();
  node.lingering.clear();
  v1::NodeOrder welcome;
  welcome.mutable_welcome()->set_store_id(state.store_id);
  welcome.mutable_welcome()->set_ping_seconds(PingInterval(state.settings()).count());
  Send(state, node, std::move(welcome));

  const v1::HostInfo before = std::exchange(*node.record.mutable_host(), registration.host());
  const bool reborn = std::exchange(*node.record.mutable_incarnation(),
                                    registration.incarnation()) != registration.incarnation();
  // The boot time is worked out from the uptime, so it wavers by itself.
  const bool rebooted = reborn && before.boot_time() != 0 &&
                        registration.host().boot_time() > before.boot_time() + 10;
  const bool daemon_is_new =
      reborn || before.daemon_start_time() != registration.host().daemon_start_time();
  if (node.last_busy == Time{}) node.last_busy = state.now;
  const bool was_told_to_reboot = node.IsRebooting();
  if (was_told_to_reboot) {
    const bool is_back =
        reborn || registration.host().boot_time() >= node.record.reboot().issue_time();
    NoteReturn(state, *index, is_back, daemon_is_new);
  }
  // As in Slurm, a node that was only foreseen is there once its daemon starts.
  if (daemon_is_new) node.record.clear_future();
  // Or ReturnToService=2 would undo nextstate=DOWN.
  Heard(state, *index, daemon_is_new && !was_told_to_reboot);

  for (const v1::StepReport& report : registration.steps()) OnStepReport(state, *index, report);
  std::set<std::pair<uint32_t, uint32_t>> held;
  for (const Report& report : registration.attempts()) {
    if (report.store_id() == state.store_id) held.insert(KeyOf(report.attempt()));
    OnReport(state, *index, report);
  }
  for (const JobId id : JobsOn(state, *index)) {
    Job& job = state.jobs.at(id);
    CatchUp(state, *index, job, held.contains({Raw(id), job.status.restarts()}));
  }
  for (v1::NodeOrder& order : std::exchange(node.backlog, {})) Send(state, node, std::move(order));

  if (node.foreign.empty()) Undrain(state, *index, NodeRecord::FOREIGN_JOBS);
  ResumeUnlessStuck(state, *index);
  if (const std::string complaint = HardwareComplaint(state.settings(), *node.config, registration);
      !complaint.empty()) {
    Drain(state, *index, complaint, NodeRecord::INVALID_REGISTRATION);
  } else {
    Undrain(state, *index, NodeRecord::INVALID_REGISTRATION);
  }
  if (rebooted && !was_told_to_reboot && state.settings().return_to_service != 2 &&
      node.InService()) {
    MarkDown(state, *index, {"Node unexpectedly rebooted", state.slurm_uid});
  }
  state.Log("node {} has registered", node.name());
  RebootIfIdle(state, *index);
  daemon_is_new ? SaveNode(state, *index) : RefreshNode(state, *index);
  return {};
}

void Receive(State& state, const std::string& node, const v1::NodeMessage& message) {
  const std::optional<NodeIndex> index = state.inventory.FindNode(node);
  if (!index) return;
  Heard(state, *index, false);
  if (message.has_load()) state.inventory.nodes[*index].load = message.load();
  if (message.has_report()) OnReport(state, *index, message.report());
  if (message.has_step_report()) OnStepReport(state, *index, message.step_report());
}

void Disconnect(State& state, const std::string& node) {
  const std::optional<NodeIndex> index = state.inventory.FindNode(node);
  if (!index) return;
  state.inventory.nodes[*index].connected = false;
  RefreshNode(state, *index);
}

}  // namespace sluice::core
