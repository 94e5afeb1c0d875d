#include "ctld/core/node_health.h"

#include "ctld/core/allocation.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/journal.h"
#include "ctld/core/node_reboot.h"
#include "ctld/core/orders.h"
#include "ctld/core/triggers.h"

namespace sluice::core {
namespace {

// How long a node may be silent before it shows as not responding.
Duration Patience(const Settings& settings) { return PingInterval(settings) * 3 / 2 + Duration{1}; }

// Counted from when the silence was noticed, so that a controller that was itself stalled does not
// give up every node at once.
Time DownTime(const State& state, const Node& node) {
  const Settings& settings = state.settings();
  if (!node.silent_since || node.record.down() || settings.slurmd_timeout == Duration{0})
    return sched::kNever;
  return *node.silent_since + std::max(settings.slurmd_timeout - Patience(settings), Duration{1});
}

}  // namespace

Duration PingInterval(const Settings& settings) {
  // With a standby, silence is how a node learns that it should look for a new leader.
  const Duration longest{settings.ControllersInUse().size() > 1 ? 3 : 30};
  return settings.slurmd_timeout == Duration{0}
             ? longest
             : std::clamp(settings.slurmd_timeout / 3, Duration{1}, longest);
}

void RefreshNode(State& state, NodeIndex index) {
  Node& node = state.inventory.nodes[index];
  if (node.TakesJobs() != state.ledger->usable().Contains(index) ||
      node.IsAway() != state.ledger->away().Contains(index) ||
      node.weight() != state.ledger->node(index).weight) {
    state.ledger->SetUsable(index, node.TakesJobs());
    state.ledger->SetAway(index, node.IsAway());
    state.ledger->SetWeight(index, node.weight());
    state.planner->Invalidate();
  }
  Time wake =
      node.silent_since ? DownTime(state, node) : node.last_heard + Patience(state.settings());
  if (node.record.future()) wake = sched::kNever;
  if (node.IsRebooting()) wake = RebootDeadline(state, node);
  if (node.record.resume_time() != 0) wake = std::min(wake, FromUnix(node.record.resume_time()));
  state.SetTimer(Timer::Kind::kNode, index, node.wake, wake);
}

void SaveNode(State& state, NodeIndex index) {
  const Node& node = state.inventory.nodes[index];
  state.Save(RecordKind::kNode, node.name(), node.record);
  RecordNodeState(state, node);
  TriggerOnNode(state, index);
  RefreshNode(state, index);
}

void SetReason(const State& state, Node& node, NodeReason reason) {
  node.record.set_reason(std::move(reason.text));
  node.record.set_reason_uid(reason.uid);
  node.record.set_reason_time(ToUnix(state.now));
  node.record.set_cause(reason.cause);
}

void ClearReason(Node& node) {
  node.record.clear_reason();
  node.record.clear_reason_uid();
  node.record.clear_reason_time();
  node.record.clear_cause();
  node.record.clear_resume_time();
}

std::vector<JobId> JobsOn(const State& state, NodeIndex index) {
  std::vector<JobId> jobs;
  for (const sched::Hold& hold : state.ledger->node(index).holds) jobs.push_back(hold.tenant.job);
  std::ranges::sort(jobs);
  return jobs;
}

void MarkDown(State& state, NodeIndex index, NodeReason reason) {
  Node& node = state.inventory.nodes[index];
  state.Warn("node {} is down: {}", node.name(), reason.text);
  const std::string why = reason.text;
  // An operator's reason for a drain says more than that the node has then gone silent.
  if (reason.cause == records::NodeRecord::BY_OPERATOR || node.record.reason().empty())
    SetReason(state, node, std::move(reason));
  node.record.set_down(true);
  // While it still has the jobs that a trigger may be about.
  TriggerOnNode(state, index);
  for (const JobId id : JobsOn(state, index)) {
    Job& job = state.jobs.at(id);
    node.abandoned.emplace(Raw(id), job.status.restarts());
    v1::NodeOrder order = OrderFor(job);
    order.mutable_terminate()->set_cause(v1::NodeOrder::Terminate::CAUSE_NODE_FAILURE);
    Send(state, node, std::move(order));
    LoseShare(state, job, HeldShare(job, index).value(), why);
  }
  SaveNode(state, index);
}

void Drain(State& state, NodeIndex index, std::string reason, records::NodeRecord::Cause cause) {
  Node& node = state.inventory.nodes[index];
  state.Warn("node {} is drained: {}", node.name(), reason);
  if (node.InService() ||
      (node.record.cause() == cause && cause != records::NodeRecord::BY_OPERATOR)) {
    SetReason(state, node, {std::move(reason), state.slurm_uid, cause});
  }
  node.record.set_drain(true);
  SaveNode(state, index);
}

void ReturnToService(Node& node) {
  node.record.clear_down();
  node.record.clear_drain();
  node.record.clear_fail();
  node.record.clear_future();
  node.launch_failures = 0;
  ClearReason(node);
}

void WakeNode(State& state, NodeIndex index) {
  Node& node = state.inventory.nodes[index];
  if (node.record.resume_time() != 0 && FromUnix(node.record.resume_time()) <= state.now) {
    ReturnToService(node);
    SaveNode(state, index);
  }
  if (node.record.future()) return;
  if (node.IsRebooting())
    return RebootDeadline(state, node) <= state.now ? GiveUpReboot(state, index)
                                                    : RefreshNode(state, index);
  if (DownTime(state, node) <= state.now) {
    return MarkDown(state, index,
                    {"Not responding", state.slurm_uid, records::NodeRecord::NOT_RESPONDING});
  }
  if (!node.silent_since && node.last_heard + Patience(state.settings()) <= state.now) {
    node.silent_since = state.now;
    state.Warn("node {} is not responding", node.name());
  }
  RefreshNode(state, index);
}

}  // namespace sluice::core
