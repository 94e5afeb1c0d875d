#include "noded/shepherd/errands.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "noded/cgroup/files.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/caller.h"
#include "noded/shepherd/process_table.h"
#include "noded/wire/refusal.h"

namespace sluice::node {
namespace {

constexpr Duration kPatience{10};

// Closing first, with input unread, could reset the connection before the answer is through.
[[noreturn]] void Part(Caller& caller, const FromNode& last) {
  caller.Send(last);
  for (const auto give_up = Clock::now() + kPatience; !caller.gone() && Clock::now() < give_up;) {
    Poller poller;
    caller.Watch(poller, [](ToNode&) {});
    poller.Wait(give_up - Clock::now());
  }
  _exit(EXIT_SUCCESS);
}

FromNode Done() {
  FromNode done;
  done.set_done(true);
  return done;
}

void AddEffort(const Effort& effort, StepUsage& usage) {
  usage.set_user_cpu_microseconds(usage.user_cpu_microseconds() + effort.user_microseconds);
  usage.set_system_cpu_microseconds(usage.system_cpu_microseconds() + effort.system_microseconds);
  usage.set_major_faults(usage.major_faults() + effort.major_faults);
}

void AddReaped(const ProcessTable& table, pid_t pid, StepUsage& usage) {
  AddEffort(table.Find(pid).reaped, usage);
  // These count the process itself too.
  usage.set_read_bytes(usage.read_bytes() + ProcField(pid, "io", "read_bytes"));
  usage.set_written_bytes(usage.written_bytes() + ProcField(pid, "io", "write_bytes"));
}

// What a task and its children hold together now, or one of them did at its peak.
int64_t TaskMemory(const ProcessTable& table, pid_t task) {
  std::vector<pid_t> family = table.Beneath(task);
  family.push_back(task);
  int64_t now = 0;
  int64_t peak = 0;
  for (const pid_t pid : family) {
    now += table.Find(pid).rss_bytes;
    peak = std::max(peak, ProcField(pid, "status", "VmHWM") * 1024);
  }
  return std::max(now, peak);
}

StepUsage Measure(const ProcessTable& table, StepProcesses step) {
  StepUsage usage = step.reaped.value_or(StepUsage());
  usage.set_tasks(step.tasks.size());
  if (!step.reaped) AddReaped(table, step.reaper, usage);
  step.spared.insert(getpid());
  const std::vector<pid_t> members = table.Beneath(step.reaper, step.spared);
  for (const pid_t pid : members) {
    usage.add_pids(pid);
    AddEffort(table.Find(pid).own, usage);
    AddReaped(table, pid, usage);
  }
  for (const auto& [rank, pid] : step.tasks) {
    // The pid of a task that has ended may be anybody's by now.
    if (std::ranges::find(members, pid) == members.end()) continue;
    const int64_t memory = TaskMemory(table, pid);
    usage.set_total_rss_bytes(usage.total_rss_bytes() + memory);
    if (memory <= usage.max_rss_bytes()) continue;
    usage.set_max_rss_bytes(memory);
    usage.set_max_rss_task(rank);
  }
  if (const int64_t peak =
          cgroup::CorrectUsage(step.cgroup, static_cast<int>(usage.tasks()), usage))
    usage.set_total_rss_bytes(peak);
  return usage;
}

// These three return an errno, or 0.

int ReceiveContent(Caller& caller, int file) {
  int error = 0;
  for (bool ended = false; !ended && error == 0;) {
    if (caller.gone()) return ECONNRESET;
    Poller poller;
    caller.Watch(poller, [&](ToNode& message) {
      ended |= message.has_end_of_input();
      if (error == 0 && !WriteAll(file, message.input()).ok()) error = errno;
    });
    poller.Wait(kHostCheckPeriod);
    caller.CheckHost();
  }
  return error;
}

int Install(const CopyFile& copy, Fd file, const std::string& draft) {
  const timespec times[] = {{copy.access_time()}, {copy.modify_time()}};
  if (fchmod(file.get(), copy.mode() & ALLPERMS) != 0 ||
      (copy.has_modify_time() && futimens(file.get(), times) != 0) || close(file.Release()) != 0) {
    return errno;
  }
  // A link fails if the name is taken, even on NFS. Not every file system has them.
  if (!copy.overwrite()) {
    if (link(draft.c_str(), copy.path().c_str()) == 0) return 0;
    if (errno == EEXIST) return errno;
  }
  return std::rename(draft.c_str(), copy.path().c_str()) == 0 ? 0 : errno;
}

int Receive(Caller& caller, const CopyFile& copy) {
  const std::string& path = copy.path();
  if (struct stat old{}; lstat(path.c_str(), &old) == 0) {
    if (S_ISDIR(old.st_mode)) return EISDIR;
    if (!copy.overwrite()) return EEXIST;
    // Renaming would put a file in the place of /dev/null.
    if (!S_ISREG(old.st_mode) && !S_ISLNK(old.st_mode)) return EINVAL;
  }
  std::string draft = path.substr(0, path.rfind('/') + 1) + ".sbcast-XXXXXX";
  Fd file(mkstemp(draft.data()));
  if (!file.valid()) return errno;
  FromNode started;
  started.set_started(true);
  caller.Send(started);
  int error = ReceiveContent(caller, file.get());
  if (error == 0) error = Install(copy, std::move(file), draft);
  unlink(draft.c_str());
  return error;
}

}  // namespace

void SendUsage(const std::map<std::string, StepProcesses>& steps, int socket) {
  KeepOnly({-1, -1, -1, socket});
  Caller caller(Fd(kKeptFd), kPatience);
  const ProcessTable table;
  for (const auto& [step, processes] : steps) {
    FromNode message;
    *message.mutable_usage() = Measure(table, processes);
    message.mutable_usage()->set_step(step);
    caller.Send(message);
  }
  Part(caller, Done());
}

void ReceiveFile(const Plan::Owner& owner, const Command::Visitor& visitor, int socket) {
  KeepOnly({-1, -1, -1, socket});
  Caller caller(Fd(kKeptFd), Duration{visitor.patience_seconds()});
  if (const Status became = BecomeOwner(owner); !became.ok())
    Part(caller, ToRefused(became.refusal()));
  const int error = Receive(caller, visitor.copy());
  if (error == 0) Part(caller, Done());
  FromNode failure;
  failure.mutable_refused()->set_system_error(error);
  failure.mutable_refused()->set_message(std::strerror(error));
  Part(caller, failure);
}

}  // namespace sluice::node
