#include "noded/attempts.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"
#include "noded/launch/plan.h"
#include "noded/spool/record.h"

namespace sluice::node {
namespace {

constexpr int kShepherdTimeoutSeconds = 1;
constexpr std::chrono::milliseconds kRevivalPause{1000};

}  // namespace

Attempts::Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Reporter report)
    : loop_(loop), spool_(spool), nursery_(nursery), report_(std::move(report)), owners_(loop) {
  for (const std::string& folder : spool.AttemptFolders()) Adopt(folder);
}

void Attempts::Adopt(const std::string& folder) {
  // In this order: once the socket is known to be dead, the record cannot change any more.
  Result<Fd> shepherd = ConnectTo(SocketPath(folder), kShepherdTimeoutSeconds);
  // Any other error leaves it unknown whether a shepherd lives, and guessing could run a job twice.
  INVARIANT(shepherd.ok() || errno == ECONNREFUSED || errno == ENOENT);
  const Result<Record> record = ReadRecord(folder);
  if (!record.ok() || (!shepherd.ok() && !record->progress)) {
    // Nothing ran, so the controller may send the Launch again.
    if (!shepherd.ok()) RemoveFolder(folder);
    return;
  }
  const AttemptKey key{record->plan.job_id(), record->plan.attempt(), record->plan.store_id()};
  Attempt& attempt = attempts_[key];
  attempt.progress = record->progress.value_or(Progress());
  if (attempt.clean()) return;
  shepherd.ok() ? Attach(key, *std::move(shepherd)) : Revive(key);
}

void Attempts::Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site) {
  const AttemptKey key{order.attempt().job_id(), order.attempt().number(), store_id};
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) {
    if (order.has_launch()) Launch(key, order.launch(), site);
    // Remembered, so that a Launch that comes after all starts nothing.
    if (order.has_terminate()) Abandon(key, Progress::NO_FAULT, "");
    return;
  }
  Attempt& attempt = found->second;
  if (attempt.clean()) {
    if (order.has_terminate()) report_(ToReport(key, attempt.progress));
    if (!order.has_forget()) return;
    RemoveFolder(spool_.FolderOf(key));
    attempts_.erase(found);
  } else if (attempt.plan && order.has_terminate()) {
    Abandon(key, Progress::NO_FAULT, "");
  } else if (const std::optional<Command> command = ToCommand(order)) {
    if (attempt.plan) return attempt.early_commands.push_back(*command);
    // If this fails the shepherd is dead, and the attempt is ending anyway.
    SendPacket(attempt.shepherd.get(), command->SerializeAsString());
  }
}

std::vector<v1::AttemptReport> Attempts::Reports() const {
  std::vector<v1::AttemptReport> reports;
  for (const auto& [key, attempt] : attempts_) reports.push_back(ToReport(key, attempt.progress));
  return reports;
}

bool Attempts::AllClean() const {
  return std::ranges::all_of(attempts_, [](const auto& entry) { return entry.second.clean(); });
}

void Attempts::Launch(const AttemptKey& key, const v1::NodeOrder::Launch& launch,
                      const Site& site) {
  log::Debug("launching job {} for {}", key.job_id, launch.job().spec().user());
  Plan& plan = attempts_[key].plan.emplace(MakePlan(key, launch, site));
  if (site.settings.prolog_flags.Has("Serial")) plan.set_hook_lock(spool_.PathOf("hooks.lock"));
  owners_.Find(launch.job().spec(), [this, key](const Plan::Owner& owner) { Start(key, owner); });
}

void Attempts::Start(const AttemptKey& key, const Plan::Owner& owner) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !found->second.plan) return;
  Plan plan = *std::exchange(found->second.plan, std::nullopt);
  *plan.mutable_owner() = owner;
  if (!nursery_.cgroup_tree().empty()) plan.set_cgroup(nursery_.cgroup_tree() + "/" + key.Name());
  Status started = CreateRecord(spool_.FolderOf(key), plan);
  if (started.ok()) started = SpawnShepherd(key);
  if (!started.ok()) Abandon(key, Progress::LAUNCH, started.refusal().message());
}

Status Attempts::SpawnShepherd(const AttemptKey& key) {
  const std::string folder = spool_.FolderOf(key);
  ASSIGN_OR_RETURN(const Fd listener, ListenAt(SocketPath(folder)));
  ASSIGN_OR_RETURN(Fd shepherd, ConnectTo(SocketPath(folder), kShepherdTimeoutSeconds));
  for (const Command& command : std::exchange(attempts_[key].early_commands, {})) {
    SendPacket(shepherd.get(), command.SerializeAsString());
  }
  RETURN_IF_REFUSED(nursery_.Request(folder, listener));
  Attach(key, std::move(shepherd));
  return {};
}

void Attempts::Attach(const AttemptKey& key, Fd shepherd) {
  loop_.Watch(shepherd.get(), [this, key] { Hear(key); });
  attempts_[key].shepherd = std::move(shepherd);
}

void Attempts::Detach(Attempt& attempt) {
  if (attempt.shepherd.valid()) loop_.Unwatch(attempt.shepherd.get());
  attempt.shepherd.Reset();
}

void Attempts::Hear(const AttemptKey& key) {
  Attempt& attempt = attempts_.at(key);
  errno = 0;
  if (const std::optional<std::string> packet = ReceivePacket(attempt.shepherd.get())) {
    if (Progress progress; progress.ParseFromString(*packet)) Advance(key, progress);
    return;
  }
  // The shepherd left a command unread, and its last words are still to come.
  if (errno == ECONNRESET) return;

  Detach(attempt);
  const Result<Record> record = ReadRecord(spool_.FolderOf(key));
  if (!record.ok()) return Abandon(key, Progress::LOST, record.refusal().message());
  if (!record->progress) return Abandon(key, Progress::LAUNCH, "the job's shepherd did not start");
  if (record->progress->phase() == Progress::CLEAN) return Advance(key, *record->progress);
  if (attempt.revivals == 0) return Revive(key);
  loop_.After(kRevivalPause, [this, key] { Revive(key); });
}

// Only a shepherd can prove that nothing of a job is left, so a dead one gets a successor.
void Attempts::Revive(const AttemptKey& key) {
  log::Warning("the shepherd of job {} is gone; cleaning up after it", key.job_id);
  ++attempts_.at(key).revivals;
  unlink(SocketPath(spool_.FolderOf(key)).c_str());
  if (const Status spawned = SpawnShepherd(key); !spawned.ok()) {
    log::Error("job {}: {}", key.job_id, spawned.refusal().ToString());
    loop_.After(kRevivalPause, [this, key] { Revive(key); });
  }
}

void Attempts::Advance(const AttemptKey& key, const Progress& progress) {
  Attempt& attempt = attempts_[key];
  attempt.progress = progress;
  report_(ToReport(key, progress));
  if (!attempt.clean()) return;
  Detach(attempt);
  if (!progress.detail().empty()) log::Error("job {}: {}", key.job_id, progress.detail());
  log::Debug("job {} is clean; {} processes were left over", key.job_id,
             progress.leftover_processes());
}

// Ends an attempt that has no shepherd.
void Attempts::Abandon(const AttemptKey& key, Progress::Fault fault, const std::string& detail) {
  attempts_[key].plan.reset();
  Progress progress;
  progress.set_phase(Progress::CLEAN);
  progress.set_fault(fault);
  progress.set_detail(detail);
  Advance(key, progress);
}

}  // namespace sluice::node
