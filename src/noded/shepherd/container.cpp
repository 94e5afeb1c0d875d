#include "noded/shepherd/container.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <memory>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

// A process that forks faster than this many passes can follow is left to Kill.
constexpr int kMaxSignalPasses = 8;

std::vector<std::string> Subfolders(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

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

Status Container::Create() {
  if (cgroup_.empty()) return {};
  for (const std::string& path : {cgroup_, StepPath()}) {
    if (mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return SystemFailure(path);
  }
  step_.Reset(open(StepPath().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return step_.valid() ? Status() : SystemFailure(StepPath());
}

pid_t Container::Fork() const {
  if (!step_.valid()) return fork();
  clone_args arguments{.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD};
  arguments.cgroup = step_.get();
  const auto born = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
  if (born >= 0 || errno == EAGAIN || errno == ENOMEM) return born;
  // Old kernels and some containers lack clone3. Moving a process takes milliseconds.
  const pid_t pid = fork();
  if (pid == 0 && !WriteTo(StepPath() + "/cgroup.procs", "0")) _exit(EXIT_FAILURE);
  return pid;
}

std::vector<pid_t> Container::Members() const {
  std::vector<pid_t> members;
  if (IsPopulated()) {
    CollectMembers(cgroup_, members);
  } else if (HasChildren()) {
    members = Descendants();
  }
  return members;
}

void Container::Signal(int signal, pid_t first) const {
  std::set<pid_t> reached;
  const auto reach = [&](pid_t pid) {
    if (reached.insert(pid).second) kill(pid, signal);
  };
  // Listed beforehand, since what a handler starts in answer to the signal should not get it too.
  std::vector<pid_t> members = Members();
  if (first != 0) reach(first);
  for (int pass = 1;; ++pass) {
    const size_t before = reached.size();
    for (const pid_t pid : members) reach(pid);
    if (signal != SIGSTOP || pass == kMaxSignalPasses || (pass > 1 && reached.size() == before))
      return;
    members = Members();
  }
}

void Container::Kill() const {
  if (IsPopulated() && WriteTo(cgroup_ + "/cgroup.kill", "1")) return;
  Signal(SIGKILL, 0);
}

bool Container::IsPopulated() const {
  if (cgroup_.empty()) return false;
  const Result<std::string> events = ReadFile(cgroup_ + "/cgroup.events");
  if (!events.ok()) return errno != ENOENT && errno != ENODEV;
  return events->find("populated 0") == std::string::npos;
}

bool Container::IsEmpty() const { return !HasChildren() && !IsPopulated(); }

void Container::Remove() const {
  if (cgroup_.empty()) return;
  RemoveTree(StepPath());
  RemoveTree(cgroup_);
}

std::vector<pid_t> Descendants(const std::set<pid_t>& spared) {
  std::multimap<pid_t, pid_t> children;
  std::set<pid_t> dead;
  for (const std::string& name : Subfolders("/proc")) {
    const std::optional<pid_t> pid = ParseNumber<pid_t>(name);
    if (!pid || spared.contains(*pid)) continue;
    const Result<std::string> stat = ReadFile(fmt::format("/proc/{}/stat", name));
    if (!stat.ok()) continue;
    // "PID (COMMAND) STATE PARENT ...", where the command may hold anything.
    const auto fields = SplitList(std::string_view(*stat).substr(stat->rfind(')') + 1), ' ');
    constexpr size_t kThreadCount = 17;
    if (fields.size() <= kThreadCount) continue;
    children.emplace(ParseNumber<pid_t>(fields[1]).value_or(0), *pid);
    // A process whose first thread has ended looks like a zombie while the others run.
    if (fields[0] == "Z" && fields[kThreadCount] == "1") dead.insert(*pid);
  }
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  dead.insert(getpid());
  std::erase_if(found, [&](pid_t pid) { return dead.contains(pid); });
  return found;
}

}  // namespace sluice::node
