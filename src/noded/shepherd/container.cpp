#include "noded/shepherd/container.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "noded/cgroup/files.h"
#include "noded/cgroup/limits.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/private_folders.h"
#include "noded/shepherd/process_table.h"

namespace sluice::node {
namespace {

// A process that forks faster than this many passes can follow is left to Clear.
constexpr int kMaxSignalPasses = 8;

}  // namespace

Container Container::ForStep(std::string_view step) const {
  return {plan_, cgroup_.empty() ? "" : fmt::format("{}/step_{}", cgroup_, step)};
}

Status Container::Create(const Allotment& given) {
  cpus_ = cgroup::CpusFor(plan_.policy(), given);
  if (cgroup_.empty()) return {};
  if (mkdir(cgroup_.c_str(), 0755) == 0) {
    Status limited = cgroup::Limit(cgroup_, plan_.policy(), given);
    // Or the next caller would find it, and take it for limited.
    if (!limited.ok()) Remove();
    RETURN_IF_REFUSED(std::move(limited));
  } else if (errno != EEXIST) {
    return SystemFailure(cgroup_);
  }
  if (cgroup_ == plan_.cgroup()) return cgroup::PassControllersDown(cgroup_, plan_.policy());
  folder_.Reset(open(cgroup_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder_.valid() ? Status() : SystemFailure(cgroup_);
}

pid_t Container::Fork() const {
  const pid_t pid = ForkInCgroup();
  if (pid != 0) return pid;
  if (!EnterNamespaces(plan_)) _exit(EXIT_FAILURE);
  BindTo(cpus_);
  for (const PamSession::Limit& wanted : plan_.session().limits()) {
    const rlimit limit{wanted.soft(), wanted.hard()};
    setrlimit(static_cast<__rlimit_resource>(wanted.resource()), &limit);
  }
  return 0;
}

pid_t Container::ForkBeside() const {
  const pid_t pid = fork();
  if (pid == 0 && !EnterNamespaces(plan_)) _exit(EXIT_FAILURE);
  return pid;
}

pid_t Container::ForkInCgroup() const {
  if (!folder_.valid()) return fork();
  clone_args arguments{.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD};
  arguments.cgroup = folder_.get();
  const auto born = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  if (born >= 0 || errno == EAGAIN || errno == ENOMEM) return born;
  // Old kernels and some containers lack clone3. Moving a process takes milliseconds.
  const pid_t pid = fork();
  if (pid == 0 && !cgroup::Write(cgroup_, "cgroup.procs", "0").ok()) _exit(EXIT_FAILURE);
  return pid;
}

std::vector<pid_t> Container::Members(const Spared& spared) const {
  std::vector<pid_t> members;
  if (cgroup::IsPopulated(cgroup_)) {
    members = cgroup::Members(cgroup_);
    if (!spared.empty()) {
      std::erase_if(
          members, [&](pid_t pid) { return spared.contains(pid) || spared.contains(getsid(pid)); });
    }
  } else if (HasChildren()) {
    members = ProcessTable().Beneath(getpid(), spared);
  }
  return members;
}

void Container::Signal(int signal, const std::vector<pid_t>& first, const Spared& spared) const {
  std::set<pid_t> reached;
  const auto reach = [&](pid_t pid) {
    if (reached.insert(pid).second) kill(pid, signal);
  };
  // Listed beforehand, since what a handler starts in answer to the signal should not get it too.
  std::vector<pid_t> members = Members(spared);
  for (const pid_t pid : first) reach(pid);
  for (int pass = 1;; ++pass) {
    const size_t before = reached.size();
    for (const pid_t pid : members) reach(pid);
    if (signal != SIGSTOP || pass == kMaxSignalPasses || (pass > 1 && reached.size() == before))
      return;
    members = Members(spared);
  }
}

bool Container::KillCgroup() const {
  return cgroup::IsPopulated(cgroup_) && cgroup::Write(cgroup_, "cgroup.kill", "1").ok();
}

void Container::Clear(const Waiter& wait) const {
  // Killing again and again catches what forks where there is no cgroup.kill.
  for (Span pause = std::chrono::microseconds{200}; !IsEmpty();
       pause = std::min<Span>(pause * 2, std::chrono::milliseconds{500})) {
    if (!KillCgroup()) Signal(SIGKILL, {}, {});
    wait([&] { return IsEmpty(); }, pause);
  }
}

void Container::Remove() const { cgroup::Remove(cgroup_); }

bool Container::IsEmpty() const { return !HasChildren() && !cgroup::IsPopulated(cgroup_); }

}  // namespace sluice::node
