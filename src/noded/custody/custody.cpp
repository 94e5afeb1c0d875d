#include "noded/custody/custody.h"

#include <algorithm>

#include "common/daemon/log.h"
#include "noded/launch/plan.h"

namespace sluice::node {
namespace {

constexpr std::chrono::milliseconds kPause{1000};
// Longer than a ticket lasts.
constexpr std::chrono::hours kBarLifetime{1};

}  // namespace

Custody::Custody(Ground& ground, Handlers handlers)
    : ground_(ground), handlers_(std::move(handlers)) {
  for (const std::string& folder : ground.AttemptFolders()) Adopt(folder);
}

void Custody::Adopt(const std::string& folder) {
  // In this order: once the shepherd is known to be dead, the record cannot change any more.
  std::unique_ptr<ShepherdLine> shepherd = ground_.Reach(folder);
  const Result<Record> record = ground_.ReadRecord(folder);
  if (!record.ok() || (!shepherd && !record->progress)) {
    // Nothing ran, so the controller may send the Launch again.
    if (!shepherd) ground_.RemoveFolder(folder);
    return;
  }
  const AttemptKey key{record->plan.job_id(), record->plan.attempt(), record->plan.store_id()};
  Attempt& attempt = attempts_[key];
  attempt.progress = record->progress.value_or(Progress());
  for (const auto& [step, result] : record->steps) {
    if (result.phase() == StepResult::ENDED) attempt.steps[step] = result;
  }
  if (attempt.clean()) return;
  shepherd ? Attach(key, std::move(shepherd)) : Revive(key);
}

bool Custody::Obey(const AttemptKey& key, const v1::NodeOrder& order) {
  if (order.has_end_step() && AnswerEndStep(key, order.end_step().step())) return false;
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) {
    if (order.has_launch()) attempts_[key].awaits_plan = true;
    // Remembered, so that a Launch that comes after all starts nothing.
    if (order.has_terminate()) Abandon(key, Progress::NO_FAULT, "");
    return order.has_launch();
  }
  Attempt& attempt = found->second;
  attempt.terminated |= order.has_terminate();
  if (order.has_forget_step()) attempt.steps.erase(order.forget_step());
  if (attempt.clean()) {
    if (order.has_terminate()) handlers_.report(ReportOf(key, attempt));
    if (!order.has_forget()) return false;
    ground_.RemoveFolder(ground_.FolderOf(key));
    attempts_.erase(found);
  } else if (attempt.awaits_plan && order.has_terminate()) {
    Abandon(key, Progress::NO_FAULT, "");
  } else if (const std::optional<Command> command = ToCommand(order)) {
    if (attempt.awaits_plan) attempt.early_commands.push_back(*command);
    // If this fails the shepherd is dead, and the attempt is ending anyway.
    if (attempt.shepherd) attempt.shepherd->Send(*command, -1);
  }
  return false;
}

// False if that is for the shepherd to do.
bool Custody::AnswerEndStep(const AttemptKey& key, const std::string& step) {
  if (const auto found = attempts_.find(key); found != attempts_.end()) {
    const Attempt& attempt = found->second;
    if (const auto result = attempt.steps.find(step); result != attempt.steps.end()) {
      handlers_.report_step(ToReport(key, result->second));
      return true;
    }
    if (!attempt.clean()) return false;
  }
  if (barred_.emplace(key, step).second)
    ground_.After(kBarLifetime, [this, key, step] { barred_.erase({key, step}); });
  StepResult result;
  result.set_step(step);
  result.set_cause(StepResult::NOT_STARTED);
  result.set_end_time(ToUnix(ground_.Now()));
  handlers_.report_step(ToReport(key, result));
  handlers_.on_change();
  return true;
}

void Custody::Start(const AttemptKey& key, const Plan& plan) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !std::exchange(found->second.awaits_plan, false)) return;
  Status started = ground_.CreateRecord(ground_.FolderOf(key), plan);
  if (started.ok()) started = Spawn(key);
  if (!started.ok()) return Abandon(key, Progress::LAUNCH, started.refusal().message());
  handlers_.on_change();
}

void Custody::Refuse(const AttemptKey& key, Progress::Fault fault, const std::string& detail) {
  const auto found = attempts_.find(key);
  if (found != attempts_.end() && found->second.awaits_plan) Abandon(key, fault, detail);
}

bool Custody::IsEarlyFor(const AttemptKey& key, const std::string& step) const {
  const auto found = attempts_.find(key);
  return !barred_.contains({key, step}) && (found == attempts_.end() || found->second.awaits_plan);
}

ShepherdLine* Custody::LineTo(const AttemptKey& key, const std::string& step) const {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || barred_.contains({key, step})) return nullptr;
  return found->second.shepherd.get();
}

std::map<AttemptKey, bool> Custody::Living() const {
  std::map<AttemptKey, bool> living;
  for (const auto& [key, attempt] : attempts_) {
    if (!attempt.awaits_plan && !attempt.clean()) living.emplace(key, attempt.terminated);
  }
  return living;
}

bool Custody::AllClean() const {
  return std::ranges::all_of(attempts_, [](const auto& entry) { return entry.second.clean(); });
}

v1::AttemptReport Custody::ReportOf(const AttemptKey& key, const Attempt& attempt) {
  v1::AttemptReport report = ToReport(key, attempt.progress);
  // To the controller, a failed launch that is not yet over says that any other would fail too.
  if (attempt.awaits_room) report.set_phase(v1::AttemptReport::PHASE_PREPARING);
  return report;
}

std::vector<v1::AttemptReport> Custody::Reports() const {
  std::vector<v1::AttemptReport> reports;
  for (const auto& [key, attempt] : attempts_) reports.push_back(ReportOf(key, attempt));
  return reports;
}

std::vector<v1::StepReport> Custody::StepReports() const {
  std::vector<v1::StepReport> reports;
  for (const auto& [key, attempt] : attempts_) {
    for (const auto& [step, result] : attempt.steps) reports.push_back(ToReport(key, result));
  }
  return reports;
}

Status Custody::Spawn(const AttemptKey& key) {
  const std::vector<Command> commands = std::exchange(attempts_.at(key).early_commands, {});
  ASSIGN_OR_RETURN(auto shepherd, ground_.Spawn(ground_.FolderOf(key), commands));
  Attach(key, std::move(shepherd));
  return {};
}

void Custody::Attach(const AttemptKey& key, std::unique_ptr<ShepherdLine> shepherd) {
  shepherd->Listen([this, key](const std::optional<Progress>& progress) {
    if (!progress) return Mourn(key);
    progress->has_step() ? TakeResult(key, progress->step()) : Advance(key, *progress);
  });
  attempts_.at(key).shepherd = std::move(shepherd);
}

// The shepherd is gone without having said that the attempt is clean.
void Custody::Mourn(const AttemptKey& key) {
  Attempt& attempt = attempts_.at(key);
  attempt.shepherd.reset();
  const Result<Record> record = ground_.ReadRecord(ground_.FolderOf(key));
  if (!record.ok()) return Abandon(key, Progress::LOST, record.refusal().message());
  if (!record->progress) return Abandon(key, Progress::LAUNCH, "the job's shepherd did not start");
  for (const auto& [step, result] : record->steps) {
    if (result.phase() == StepResult::ENDED && !attempt.steps.contains(step))
      TakeResult(key, result);
  }
  if (record->progress->phase() == Progress::CLEAN) return Advance(key, *record->progress);
  if (attempt.revivals == 0) return Revive(key);
  ground_.After(kPause, [this, key] { Revive(key); });
}

void Custody::TakeResult(const AttemptKey& key, const StepResult& result) {
  attempts_.at(key).steps[result.step()] = result;
  handlers_.report_step(ToReport(key, result));
}

// Only a shepherd can prove that nothing of a job is left, so a dead one gets a successor.
void Custody::Revive(const AttemptKey& key) {
  log::Warning("the shepherd of job {} is gone; cleaning up after it", key.job_id);
  ++attempts_.at(key).revivals;
  if (const Status spawned = Spawn(key); !spawned.ok()) {
    log::Error("job {}: {}", key.job_id, spawned.refusal().ToString());
    ground_.After(kPause, [this, key] { Revive(key); });
  }
}

void Custody::Advance(const AttemptKey& key, const Progress& progress) {
  Attempt& attempt = attempts_.at(key);
  if (!progress.unkillable().empty() && progress.unkillable() != attempt.progress.unkillable())
    log::Error("job {}: SIGKILL does not end {}", key.job_id, progress.unkillable());
  attempt.progress = progress;
  if (attempt.clean() && progress.fault() == Progress::LAUNCH) {
    if (const Status room = ground_.CheckRoom(); !room.ok()) {
      attempt.progress.set_detail(room.refusal().message());
      attempt.awaits_room = true;
      AwaitRoom(key);
    }
  }
  handlers_.report(ReportOf(key, attempt));
  if (!attempt.clean()) return;
  if (!progress.detail().empty()) log::Error("job {}: {}", key.job_id, progress.detail());
  log::Debug("job {} is clean; {} processes were left over", key.job_id,
             progress.leftover_processes());
  attempt.shepherd.reset();
}

// Ends an attempt that has no shepherd.
void Custody::Abandon(const AttemptKey& key, Progress::Fault fault, const std::string& detail) {
  attempts_[key].awaits_plan = false;
  Progress progress;
  progress.set_phase(Progress::CLEAN);
  progress.set_fault(fault);
  progress.set_detail(detail);
  Advance(key, progress);
  handlers_.on_change();
}

void Custody::AwaitRoom(const AttemptKey& key) {
  ground_.After(kPause, [this, key] {
    const auto found = attempts_.find(key);
    if (found == attempts_.end()) return;
    if (!ground_.CheckRoom().ok()) return AwaitRoom(key);
    found->second.awaits_room = false;
    handlers_.report(ReportOf(key, found->second));
  });
}

}  // namespace sluice::node
