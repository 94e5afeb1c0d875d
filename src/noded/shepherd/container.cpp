#include "noded/shepherd/container.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "common/base/strings.h"
#include "noded/shepherd/process_table.h"

namespace sluice::node {
namespace {

// A process that forks faster than this many passes can follow is left to Clear.
constexpr int kMaxSignalPasses = 8;

void CollectMembers(const std::string& cgroup, std::vector<pid_t>& members) {
  if (const Result<std::string> text = ReadFile(cgroup + "/cgroup.procs"); text.ok()) {
    for (const std::string_view line : SplitList(*text, '\n')) {
      // One from another PID namespace is listed as 0, which kill(2) would take for our own group.
      if (const pid_t pid = ParseNumber<pid_t>(line).value_or(0); pid > 0) members.push_back(pid);
    }
  }
  for (const std::string& name : Subfolders(cgroup)) CollectMembers(cgroup + "/" + name, members);
}

void RemoveTree(const std::string& cgroup) {
  if (rmdir(cgroup.c_str()) == 0 || errno == ENOENT) return;
  for (const std::string& name : Subfolders(cgroup)) RemoveTree(cgroup + "/" + name);
  rmdir(cgroup.c_str());
}

bool WriteTo(const std::string& path, std::string_view text) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file.valid() && WriteAll(file.get(), text).ok();
}

bool HasChildren() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

Container Container::ForStep(std::string_view step) const {
  return Container(cgroup_.empty() ? "" : fmt::format("{}/step_{}", cgroup_, step));
}

Status Container::Create() {
  if (cgroup_.empty()) return {};
  for (const std::string& path : {cgroup_.substr(0, cgroup_.rfind('/')), cgroup_}) {
    if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return SystemFailure(path);
  }
  folder_.Reset(open(cgroup_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder_.valid() ? Status() : SystemFailure(cgroup_);
}

pid_t Container::Fork() const {
  if (!folder_.valid()) return fork();
  clone_args arguments{.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD};
  arguments.cgroup = folder_.get();
  const auto born = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  if (born >= 0 || errno == EAGAIN || errno == ENOMEM) return born;
  // Old kernels and some containers lack clone3. Moving a process takes milliseconds.
  const pid_t pid = fork();
  if (pid == 0 && !WriteTo(cgroup_ + "/cgroup.procs", "0")) _exit(EXIT_FAILURE);
  return pid;
}

std::vector<pid_t> Container::Members(const Spared& spared) const {
  std::vector<pid_t> members;
  if (IsPopulated()) {
    CollectMembers(cgroup_, members);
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
  return IsPopulated() && WriteTo(cgroup_ + "/cgroup.kill", "1");
}

void Container::Clear(const Waiter& wait) const {
  // Killing again and again catches what forks where there is no cgroup.kill.
  for (Span pause = std::chrono::microseconds{200}; !IsEmpty();
       pause = std::min<Span>(pause * 2, std::chrono::milliseconds{500})) {
    if (!KillCgroup()) Signal(SIGKILL, {}, {});
    wait([&] { return IsEmpty(); }, pause);
  }
  if (!cgroup_.empty()) RemoveTree(cgroup_);
}

bool Container::IsPopulated() const {
  if (cgroup_.empty()) return false;
  const Result<std::string> events = ReadFile(cgroup_ + "/cgroup.events");
  if (!events.ok()) return errno != ENOENT && errno != ENODEV;
  return events->find("populated 0") == std::string::npos;
}

bool Container::IsEmpty() const { return !HasChildren() && !IsPopulated(); }

}  // namespace sluice::node
