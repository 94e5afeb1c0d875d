#include "noded/shepherd/logins.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "noded/cgroup/files.h"
#include "noded/cgroup/limits.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/process_table.h"

namespace sluice::node {

Status Logins::Adopt(pid_t pid) {
  if (pid <= 1) return Failure("process {} cannot be adopted", pid);
  if (plan_.cgroup().empty()) {
    if (!Hold(pid)) return SystemFailure("pidfd_open");
    // A login that is about to end asks again, so that its children are seen while it has them.
    Follow();
  } else {
    Container container = Container(plan_).ForStep(kExternStep);
    RETURN_IF_REFUSED(container.Create(plan_.given()));
    RETURN_IF_REFUSED(cgroup::Write(container.cgroup(), "cgroup.procs", fmt::to_string(pid)));
  }
  BindTo(cgroup::CpusFor(plan_.policy(), plan_.given()), pid);
  ever_ = true;
  return {};
}

bool Logins::Hold(pid_t pid) {
  if (held_.contains(pid)) return true;
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  return process.valid() && held_.emplace(pid, std::move(process)).second;
}

void Logins::Follow() {
  if (held_.empty()) return;
  const ProcessTable table;
  // After the table is read, so that a pid that is still held named the same process in it.
  std::erase_if(held_, [](const auto& entry) {
    pollfd ended{entry.second.get(), POLLIN};
    return poll(&ended, 1, 0) > 0;
  });
  std::set<pid_t> known;
  for (const auto& [pid, process] : held_) known.insert(pid);
  for (const pid_t parent : known) {
    for (const pid_t pid : table.Beneath(parent, known)) Hold(pid);
  }
}

std::vector<pid_t> Logins::Members() const {
  if (!ever_) return {};
  std::vector<pid_t> members = cgroup::Members(Container(plan_).ForStep(kExternStep).cgroup());
  for (const auto& [pid, process] : held_) members.push_back(pid);
  return members;
}

void Logins::Signal(int signal) {
  Follow();
  for (const auto& [pid, process] : held_)
    syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
  if (plan_.cgroup().empty()) return;
  for (const pid_t pid : Members()) kill(pid, signal);
}

void Logins::Clear(const Waiter& wait) {
  for (Span pause = std::chrono::milliseconds{1}; !held_.empty();
       pause = std::min<Span>(pause * 2, std::chrono::milliseconds{500})) {
    // Stopped first, or a child that is born meanwhile would be lost with its parent.
    Signal(SIGSTOP);
    Signal(SIGKILL);
    wait([&] { return held_.empty(); }, pause);
  }
}

}  // namespace sluice::node
