#include "noded/attempts.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <memory>
#include <set>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"
#include "noded/cgroup/files.h"
#include "noded/launch/plan.h"
#include "noded/real_ground.h"
#include "noded/spool/record.h"

namespace sluice::node {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenKills{1000};

}  // namespace

Attempts::Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Handlers handlers)
    : loop_(loop),
      spool_(spool),
      nursery_(nursery),
      handlers_(std::move(handlers)),
      owners_(loop),
      ground_(RealGround(loop, spool, nursery)),
      custody_(*ground_, {handlers_.report, handlers_.report_step, handlers_.on_change}) {
  if (nursery.cgroup_tree().empty()) return;
  std::set<std::string> known;
  for (const v1::AttemptReport& one : Reports())
    known.insert(spool.FolderOf({one.attempt().job_id(), one.attempt().number(), one.store_id()}));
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
  loop_.After(kPauseBetweenKills, [this, cgroup] { EndLeftover(cgroup); });
}

void Attempts::Configure(const Containment& containment, const Site& site) {
  enforcer_ = Enforcer(containment, site, nursery_.cgroup_tree());
}

void Attempts::Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site) {
  const AttemptKey key{order.attempt().job_id(), order.attempt().number(), store_id};
  if (order.has_terminate()) waiting_.erase(key);
  if (custody_.Obey(key, order)) Launch(key, order.launch(), site);
}

Status Attempts::HandOver(const AttemptKey& key, const Command::Visitor& visitor, const Fd& socket,
                          const std::optional<StepPlan>& step_plan) {
  ShepherdLine* const shepherd = custody_.LineTo(key, visitor.step());
  if (shepherd == nullptr) return Refusal(Error::kJobCompleting);
  Command command;
  const auto send = [&](const Fd& enclosed) -> Status {
    if (shepherd->Send(command, enclosed.get())) return {};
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

void Attempts::Launch(const AttemptKey& key, const v1::NodeOrder::Launch& launch,
                      const Site& site) {
  log::Debug("launching job {} for {}", key.job_id, launch.job().spec().user());
  Plan plan = MakePlan(key, launch, site);
  if (site.settings.prolog_flags.Has("Serial")) plan.set_hook_lock(spool_.PathOf("hooks.lock"));
  enforcer_.Complete(launch.job(), site, spool_.FolderOf(key), plan);
  if (!nursery_.cgroup_tree().empty()) plan.set_cgroup(nursery_.cgroup_tree() + "/" + key.Name());
  waiting_[key] = {std::move(plan), launch.job().spec()};
  if (!handlers_.hold || !handlers_.hold(key, launch)) Admit(key);
}

void Attempts::Admit(const AttemptKey& key) {
  auto entry = waiting_.extract(key);
  if (!entry) return;
  owners_.Find(entry.mapped().spec, [this, key, plan = std::move(entry.mapped().plan)](
                                        const Plan::Owner& owner) mutable {
    *plan.mutable_owner() = owner;
    custody_.Start(key, plan);
  });
}

void Attempts::RefuseForStrays(const AttemptKey& key, const std::string& detail) {
  waiting_.erase(key);
  custody_.Refuse(key, Progress::STRAYS, detail);
}

std::vector<HeldJob> Attempts::Held() const {
  std::vector<HeldJob> jobs;
  for (const auto& [key, terminated] : custody_.Living()) {
    const Result<Record> record = ReadRecord(spool_.FolderOf(key));
    if (!record.ok()) continue;
    const Progress progress = record->progress.value_or(Progress());
    HeldJob& job =
        jobs.emplace_back(HeldJob{.key = key,
                                  .uid = record->plan.owner().uid(),
                                  .cpus = record->plan.cpus(),
                                  .start_time = record->plan.start_time(),
                                  .shepherd = progress.shepherd(),
                                  .cgroup = record->plan.cgroup(),
                                  .adopted = {progress.adopted().begin(), progress.adopted().end()},
                                  .ending = terminated || progress.phase() >= Progress::ENDED});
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
  ShepherdLine* const shepherd = custody_.LineTo(key);
  if (shepherd == nullptr || !theirs.valid() || !shepherd->Send(command, theirs.get())) {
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

}  // namespace sluice::node
