#include "noded/attempts.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"
#include "noded/cgroup/files.h"
#include "noded/launch/plan.h"
#include "noded/spool/record.h"

namespace sluice::node {
namespace {

constexpr int kShepherdTimeoutSeconds = 1;
constexpr std::chrono::milliseconds kRevivalPause{1000};
// Longer than a ticket lasts.
constexpr std::chrono::hours kBarLifetime{1};

}  // namespace

Attempts::Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Handlers handlers)
    : loop_(loop), spool_(spool), nursery_(nursery), handlers_(std::move(handlers)), owners_(loop) {
  for (const std::string& folder : spool.AttemptFolders()) Adopt(folder);
  if (nursery.cgroup_tree().empty()) return;
  std::set<std::string> known;
  for (const auto& [key, attempt] : attempts_) known.insert(spool.FolderOf(key));
  // Another cluster's node of the same name would share the tree.
  for (const std::string& cgroup : cgroup::Children(nursery.cgroup_tree())) {
    const std::string folder = cgroup::LabelOf(cgroup);
    if (!folder.starts_with(spool.PathOf("")) || known.contains(folder)) continue;
    log::Warning("ending what is left in {}, of which the spool knows nothing", cgroup);
    EndLeftover(cgroup);
  }
}

void Attempts::EndLeftover(const std::string& cgroup) {
  if (!cgroup::IsPopulated(cgroup)) return cgroup::Remove(cgroup);
  if (!cgroup::Write(cgroup, "cgroup.kill", "1").ok()) {
    for (const pid_t pid : cgroup::Members(cgroup)) kill(pid, SIGKILL);
  }
  loop_.After(kRevivalPause, [this, cgroup] { EndLeftover(cgroup); });
}

void Attempts::Configure(const Containment& containment, const Site& site) {
  enforcer_ = Enforcer(containment, site, nursery_.cgroup_tree());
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
  for (const auto& [step, result] : record->steps) {
    if (result.phase() == StepResult::ENDED) attempt.steps[step] = result;
  }
  if (attempt.clean()) return;
  shepherd.ok() ? Attach(key, *std::move(shepherd)) : Revive(key);
}

void Attempts::Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site) {
  const AttemptKey key{order.attempt().job_id(), order.attempt().number(), store_id};
  if (order.has_end_step() && AnswerEndStep(key, order.end_step().step())) return;
  const auto found = attempts_.find(key);
  if (found == attempts_.end()) {
    if (order.has_launch()) Launch(key, order.launch(), site);
    // Remembered, so that a Launch that comes after all starts nothing.
    if (order.has_terminate()) Abandon(key, Progress::NO_FAULT, "");
    return;
  }
  Attempt& attempt = found->second;
  attempt.terminated |= order.has_terminate();
  if (order.has_forget_step()) attempt.steps.erase(order.forget_step());
  if (attempt.clean()) {
    if (order.has_terminate()) handlers_.report(ToReport(key, attempt.progress));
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

// False if that is for the shepherd to do.
bool Attempts::AnswerEndStep(const AttemptKey& key, const std::string& step) {
  if (const auto found = attempts_.find(key); found != attempts_.end()) {
    const Attempt& attempt = found->second;
    if (const auto result = attempt.steps.find(step); result != attempt.steps.end()) {
      handlers_.report_step(ToReport(key, result->second));
      return true;
    }
    if (!attempt.clean()) return false;
  }
  if (barred_.emplace(key, step).second)
    loop_.After(kBarLifetime, [this, key, step] { barred_.erase({key, step}); });
  StepResult result;
  result.set_step(step);
  result.set_cause(StepResult::NOT_STARTED);
  result.set_end_time(ToUnix(WallClock()));
  handlers_.report_step(ToReport(key, result));
  handlers_.on_change();
  return true;
}

bool Attempts::IsEarlyFor(const AttemptKey& key, const std::string& step) const {
  const auto found = attempts_.find(key);
  return !barred_.contains({key, step}) && (found == attempts_.end() || found->second.plan);
}

Status Attempts::HandOver(const AttemptKey& key, const Command::Visitor& visitor, const Fd& socket,
                          const std::optional<StepPlan>& step_plan) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !found->second.shepherd.valid() ||
      barred_.contains({key, visitor.step()})) {
    return Refusal(Error::kJobCompleting);
  }
  Command command;
  const auto send = [&](const Fd& enclosed) -> Status {
    if (SendPacket(found->second.shepherd.get(), command.SerializeAsString(), enclosed.get()))
      return {};
    return errno == EPIPE ? Refusal(Error::kJobCompleting) : SystemFailure("the job's shepherd");
  };
  if (step_plan) {
    const Fd file(memfd_create("step", MFD_CLOEXEC));
    if (!file.valid()) return SystemFailure("memfd_create");
    RETURN_IF_REFUSED(WriteAll(file.get(), step_plan->SerializeAsString()));
    command.set_step_plan(true);
    RETURN_IF_REFUSED(send(file));
  }
  *command.mutable_visitor() = visitor;
  return send(socket);
}

std::vector<v1::StepReport> Attempts::StepReports() const {
  std::vector<v1::StepReport> reports;
  for (const auto& [key, attempt] : attempts_) {
    for (const auto& [step, result] : attempt.steps) reports.push_back(ToReport(key, result));
  }
  return reports;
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
  enforcer_.Complete(launch.job(), site, spool_.FolderOf(key), plan);
  attempts_[key].held = launch.job().spec();
  if (!handlers_.hold || !handlers_.hold(key, launch)) Admit(key);
}

void Attempts::Admit(const AttemptKey& key) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !found->second.plan || !found->second.held) return;
  owners_.Find(*std::exchange(found->second.held, std::nullopt),
               [this, key](const Plan::Owner& owner) { Start(key, owner); });
}

void Attempts::RefuseForStrays(const AttemptKey& key, const std::string& detail) {
  const auto found = attempts_.find(key);
  if (found != attempts_.end() && found->second.plan) Abandon(key, Progress::STRAYS, detail);
}

std::vector<HeldJob> Attempts::Held() const {
  std::vector<HeldJob> jobs;
  for (const auto& [key, attempt] : attempts_) {
    if (attempt.plan || attempt.clean()) continue;
    const Result<Record> record = ReadRecord(spool_.FolderOf(key));
    if (!record.ok()) continue;
    const Progress progress = record->progress.value_or(Progress());
    HeldJob& job = jobs.emplace_back(
        HeldJob{.key = key,
                .uid = record->plan.owner().uid(),
                .cpus = record->plan.cpus(),
                .start_time = record->plan.start_time(),
                .shepherd = progress.shepherd(),
                .cgroup = record->plan.cgroup(),
                .adopted = {progress.adopted().begin(), progress.adopted().end()},
                .ending = attempt.terminated || progress.phase() >= Progress::ENDED});
    if (progress.script() != 0) job.steps["batch"] = {job.shepherd, {{0, progress.script()}}};
    for (const auto& [step, result] : record->steps) {
      if (result.keeper() != 0)
        job.steps[step] = {result.keeper(), {result.tasks().begin(), result.tasks().end()}};
    }
  }
  return jobs;
}

void Attempts::AdoptProcess(const AttemptKey& key, pid_t pid,
                            std::function<void(Result<Adoption>)> done) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
  const auto ours = std::make_shared<Fd>(ends[0]);
  const Fd theirs(ends[1]);
  Command command;
  command.set_adopt(pid);
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !theirs.valid() ||
      !SendPacket(found->second.shepherd.get(), command.SerializeAsString(), theirs.get())) {
    return loop_.Post([done = std::move(done)] { done(Refusal(Error::kJobCompleting)); });
  }
  loop_.Watch(ours->get(), [this, ours, done = std::move(done)] {
    const std::optional<std::string> packet = ReceivePacket(ours->get());
    Adoption answer;
    if (!packet || !answer.ParseFromString(*packet)) answer.set_refusal("the job has ended");
    loop_.Post([done, answer] {
      answer.refusal().empty() ? done(answer) : done(Failure("{}", answer.refusal()));
    });
    loop_.Unwatch(ours->get());
  });
}

void Attempts::Start(const AttemptKey& key, const Plan::Owner& owner) {
  const auto found = attempts_.find(key);
  if (found == attempts_.end() || !found->second.plan) return;
  Plan plan = *std::exchange(found->second.plan, std::nullopt);
  *plan.mutable_owner() = owner;
  if (!nursery_.cgroup_tree().empty()) plan.set_cgroup(nursery_.cgroup_tree() + "/" + key.Name());
  Status started = CreateRecord(spool_.FolderOf(key), plan);
  if (started.ok()) started = SpawnShepherd(key);
  if (!started.ok()) return Abandon(key, Progress::LAUNCH, started.refusal().message());
  handlers_.on_change();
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
    Progress progress;
    if (!progress.ParseFromString(*packet)) return;
    return progress.has_step() ? TakeResult(key, progress.step()) : Advance(key, progress);
  }
  // The shepherd left a command unread, and its last words are still to come.
  if (errno == ECONNRESET) return;

  Detach(attempt);
  const Result<Record> record = ReadRecord(spool_.FolderOf(key));
  if (!record.ok()) return Abandon(key, Progress::LOST, record.refusal().message());
  if (!record->progress) return Abandon(key, Progress::LAUNCH, "the job's shepherd did not start");
  for (const auto& [step, result] : record->steps) {
    if (result.phase() == StepResult::ENDED && !attempt.steps.contains(step))
      TakeResult(key, result);
  }
  if (record->progress->phase() == Progress::CLEAN) return Advance(key, *record->progress);
  if (attempt.revivals == 0) return Revive(key);
  loop_.After(kRevivalPause, [this, key] { Revive(key); });
}

void Attempts::TakeResult(const AttemptKey& key, const StepResult& result) {
  attempts_.at(key).steps[result.step()] = result;
  handlers_.report_step(ToReport(key, result));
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
  if (!progress.unkillable().empty() && progress.unkillable() != attempt.progress.unkillable())
    log::Error("job {}: SIGKILL does not end {}", key.job_id, progress.unkillable());
  attempt.progress = progress;
  handlers_.report(ToReport(key, progress));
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
  handlers_.on_change();
}

}  // namespace sluice::node
