#include "ctld/sim/virtual_cluster.h"

#include <algorithm>

#include "ctld/core/configure.h"
#include "ctld/core/cycle.h"
#include "ctld/core/node_link.h"
#include "ctld/core/submission.h"

namespace sluice::sim {

using core::NodeIndex;
using core::Timer;

Result<std::unique_ptr<VirtualCluster>> VirtualCluster::Create(Config config, Time start,
                                                               Heartbeats heartbeats) {
  ASSIGN_OR_RETURN(std::unique_ptr<core::State> state,
                   core::Restore(std::move(config), {.store_id = "virtual"}, 0, start));
  return std::unique_ptr<VirtualCluster>(new VirtualCluster(std::move(state), heartbeats));
}

VirtualCluster::VirtualCluster(std::unique_ptr<core::State> state, Heartbeats heartbeats)
    : state_(std::move(state)), heartbeats_(heartbeats) {
  for (const NodeConfig& config : state_->config->nodes) {
    nodes_.emplace_back(config);
    Connect(nodes_.size() - 1);
  }
  Settle();
}

Result<JobId> VirtualCluster::Submit(v1::JobSpec spec, Duration run_time) {
  const core::Caller owner{.uid = spec.uid(),
                           .gid = spec.gid(),
                           .user = spec.user(),
                           .group = spec.group(),
                           .is_operator = spec.uid() == 0,
                           .is_admin = spec.uid() == 0};
  if (spec.work_dir().empty()) spec.set_work_dir("/");
  core::Submission submission{.owner = owner, .script_hash = "s", .environment_hash = "e"};
  *submission.request.mutable_spec() = std::move(spec);
  submission.request.mutable_script()->set_text("#!/bin/sh");
  ASSIGN_OR_RETURN(const v1::SubmitReply reply,
                   core::Submit(*state_, owner, std::move(submission)));
  const JobId job{reply.job_id()};
  run_times_[job] = run_time;
  return job;
}

void VirtualCluster::Settle() {
  do {
    core::Schedule(*state_, UINT64_MAX);
    Exchange();
  } while (core::HasWork(*state_));
}

void VirtualCluster::AdvanceTo(Time time) {
  while (now() < time) {
    Settle();
    Tick(NextEvent(time));
  }
}

void VirtualCluster::RunUntilIdle() {
  const auto has_date = [](const auto& entry) {
    return entry.second.IsPending() && entry.second.wake != sched::kNever;
  };
  for (Settle(); state_->unfinished_jobs > 0; Settle()) {
    if (script_ends_.empty() && std::ranges::none_of(state_->jobs, has_date)) return;
    Tick(NextEvent(sched::kNever));
  }
}

Time VirtualCluster::NextEvent(Time latest) {
  if (!script_ends_.empty()) latest = std::min(latest, script_ends_.begin()->first);
  std::set<Timer>& timers = state_->timers;
  for (auto timer = timers.begin(); timer != timers.end() && timer->time <= latest;) {
    const bool of_node = timer->kind == Timer::Kind::kNode;
    if (heartbeats_ == Heartbeats::kOff && (of_node || timer->kind == Timer::Kind::kPing)) {
      if (of_node) state_->inventory.nodes[timer->subject].wake = sched::kNever;
      timer = timers.erase(timer);
    } else {
      latest = (timer++)->time;
    }
  }
  return std::max(latest, now());
}

void VirtualCluster::Tick(Time time) {
  core::Advance(*state_, time);
  Exchange();
}

void VirtualCluster::Exchange() {
  for (bool quiet = false; !quiet;) {
    while (!script_ends_.empty() && script_ends_.begin()->first <= now()) {
      const NodeIndex node = script_ends_.extract(script_ends_.begin()).value().second;
      nodes_[node].EndScripts(now());
      Listen(node);
    }
    const core::Effects effects = core::TakeEffects(*state_);
    if (observer_) observer_(effects);
    for (const core::Order& order : effects.orders) {
      const NodeIndex node = state_->inventory.FindNode(order.node).value();
      if (!state_->inventory.nodes[node].connected) continue;
      std::optional<Duration> run_time;
      if (!order.script_hash.empty()) {
        const core::Job& job = state_->jobs.at(JobId{order.message.attempt().job_id()});
        run_time = run_times_.at(job.SubmissionId());
      }
      nodes_[node].Obey(order.message, now(), run_time);
      Listen(node);
    }
    quiet = effects.orders.empty();
  }
}

void VirtualCluster::Listen(NodeIndex index) {
  FakeNode& node = nodes_[index];
  if (const Time end = node.NextEnd(); end != sched::kNever) script_ends_.emplace(end, index);
  for (const v1::NodeMessage& message : node.TakeMessages()) {
    if (state_->inventory.nodes[index].connected) core::Receive(*state_, node.name(), message);
  }
}

void VirtualCluster::Disconnect(NodeIndex node) { core::Disconnect(*state_, nodes_[node].name()); }

void VirtualCluster::Connect(NodeIndex node) {
  INVARIANT(core::Register(*state_, nodes_[node].Registration()).ok());
}

void VirtualCluster::Reboot(NodeIndex node) {
  Disconnect(node);
  nodes_[node].Reboot();
}

}  // namespace sluice::sim
