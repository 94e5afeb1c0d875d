#include "noded/shepherd/process_table.h"

#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node {
namespace {

// Positions in /proc/PID/stat, counted from after the command.
enum StatField : uint8_t {
  kState = 0,
  kParent = 1,
  kMajorFaults = 9,
  kReapedMajorFaults = 10,
  kUserTicks = 11,
  kSystemTicks = 12,
  kReapedUserTicks = 13,
  kReapedSystemTicks = 14,
  kThreadCount = 17,
  kRssPages = 21,
};

}  // namespace

ProcessTable::ProcessTable() {
  const int64_t tick = 1'000'000 / sysconf(_SC_CLK_TCK);
  for (const std::string& name : Subfolders("/proc")) {
    const std::optional<pid_t> pid = ParseNumber<pid_t>(name);
    if (!pid) continue;
    const Result<std::string> stat = ReadFile(fmt::format("/proc/{}/stat", name));
    if (!stat.ok()) continue;
    // "PID (COMMAND) STATE PARENT ...", where the command may hold anything.
    const auto fields = SplitList(std::string_view(*stat).substr(stat->rfind(')') + 1), ' ');
    if (fields.size() <= kRssPages) continue;
    const auto number = [&](StatField at) { return ParseNumber<int64_t>(fields[at]).value_or(0); };
    children_.emplace(static_cast<pid_t>(number(kParent)), *pid);
    processes_[*pid] = {
        // A process whose first thread has ended looks like a zombie while the others run.
        .dead = fields[kState] == "Z" && number(kThreadCount) == 1,
        .rss_bytes = number(kRssPages) * getpagesize(),
        .own = {number(kUserTicks) * tick, number(kSystemTicks) * tick, number(kMajorFaults)},
        .reaped = {number(kReapedUserTicks) * tick, number(kReapedSystemTicks) * tick,
                   number(kReapedMajorFaults)}};
  }
}

std::vector<pid_t> ProcessTable::Beneath(pid_t root, const std::set<pid_t>& spared) const {
  std::vector<pid_t> found = {root};
  for (size_t i = 0; i < found.size(); ++i) {
    for (auto [child, end] = children_.equal_range(found[i]); child != end; ++child) {
      // Pids that are reused while the table is read could make a ring.
      if (child->second != root && !spared.contains(child->second)) found.push_back(child->second);
    }
  }
  std::erase_if(found, [&](pid_t pid) { return pid == root || Find(pid).dead; });
  return found;
}

Process ProcessTable::Find(pid_t pid) const {
  const auto found = processes_.find(pid);
  return found == processes_.end() ? Process{.dead = true} : found->second;
}

int64_t ProcField(pid_t pid, std::string_view file, std::string_view name) {
  const Result<std::string> text = ReadFile(fmt::format("/proc/{}/{}", pid, file));
  const size_t at = text.ok() ? text->find(fmt::format("\n{}:", name)) : std::string::npos;
  return at == std::string::npos ? 0 : std::atoll(text->c_str() + at + name.size() + 2);
}

std::vector<std::string> Subfolders(const std::string& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

bool HasChildren() {
  siginfo_t info{};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

void SetTitle(std::string_view what) {
  static const size_t room = std::strlen(program_invocation_name);
  std::memset(program_invocation_name, 0, room);
  fmt::format_to_n(program_invocation_name, room, "sluice-shepherd: {}", what);
}

}  // namespace sluice::node
