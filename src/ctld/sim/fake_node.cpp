#include "ctld/sim/fake_node.h"

#include <csignal>
#include <utility>

namespace sluice::sim {

using Report = v1::AttemptReport;

v1::Registration FakeNode::Registration() const {
  v1::Registration registration;
  registration.set_node(name_);
  registration.set_incarnation(fmt::to_string(boots_));
  *registration.mutable_hardware() = hardware_;
  for (const auto& [key, attempt] : attempts_) *registration.add_attempts() = attempt.report;
  return registration;
}

void FakeNode::Obey(const v1::NodeOrder& order, Time now, std::optional<Duration> run_time) {
  if (order.has_welcome()) store_id_ = order.welcome().store_id();
  if (order.has_ping()) outbox_.emplace_back().mutable_load();
  if (order.has_launch()) return Launch(order, now, run_time);

  const auto found = attempts_.find({order.attempt().job_id(), order.attempt().number()});
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  if (order.has_forget()) {
    attempts_.erase(found);
  } else if (order.has_terminate()) {
    End(attempt, now, SIGTERM);
  } else if (order.has_release() || order.has_suspended()) {
    if (order.has_release()) attempt.awaits_release = false;
    if (order.has_suspended()) attempt.suspended = order.suspended();
    StopOrGo(attempt, now);
  }
}

void FakeNode::Launch(const v1::NodeOrder& order, Time now, std::optional<Duration> run_time) {
  const auto [entry, is_new] =
      attempts_.try_emplace({order.attempt().job_id(), order.attempt().number()});
  if (!is_new) return;
  Attempt& attempt = entry->second;
  *attempt.report.mutable_attempt() = order.attempt();
  attempt.report.set_store_id(store_id_);
  attempt.report.set_phase(Report::PHASE_READY);
  attempt.time_left = run_time;
  attempt.awaits_release = order.launch().await_release();
  if (attempt.awaits_release) *outbox_.emplace_back().mutable_report() = attempt.report;
  StopOrGo(attempt, now);
}

void FakeNode::StopOrGo(Attempt& attempt, Time now) {
  if (!attempt.time_left) return;
  if (attempt.end != sched::kNever) attempt.time_left = attempt.end - now;
  const bool stopped = attempt.awaits_release || attempt.suspended;
  attempt.end = stopped ? sched::kNever : now + *attempt.time_left;
}

void FakeNode::End(Attempt& attempt, Time now, int signal) {
  if (attempt.report.phase() == Report::PHASE_CLEAN) return;
  attempt.report.set_phase(Report::PHASE_CLEAN);
  if (std::exchange(attempt.time_left, std::nullopt)) {
    attempt.report.mutable_exit()->set_signal(signal);
    attempt.report.set_end_time(ToUnix(now));
  }
  attempt.end = sched::kNever;
  *outbox_.emplace_back().mutable_report() = attempt.report;
}

Time FakeNode::NextEnd() const {
  Time next = sched::kNever;
  for (const auto& [key, attempt] : attempts_) next = std::min(next, attempt.end);
  return next;
}

void FakeNode::EndScripts(Time now) {
  for (auto& [key, attempt] : attempts_) {
    if (attempt.end <= now) End(attempt, attempt.end, 0);
  }
}

void FakeNode::Reboot() {
  ++boots_;
  attempts_.clear();
  outbox_.clear();
}

}  // namespace sluice::sim
