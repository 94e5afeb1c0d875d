#include "noded/host/proc_entry.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

// Enough for all that is wanted of a status, and for as much of a command as anybody reads.
constexpr size_t kMostBytes = 4096;

// Positions in /proc/PID/stat, counted from after the name.
enum StatField : uint8_t {
  kState = 0,
  kParent = 1,
  kUserTicks = 11,
  kSystemTicks = 12,
  kThreadCount = 17,
  kStartTicks = 19,
  kRssPages = 21,
};

// What follows `key` at the start of a line, up to any of `ends`.
std::string_view After(std::string_view key, std::string_view text, const char* ends) {
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = line.substr(key.size());
    return rest.substr(0, rest.find_first_of(ends));
  }
  return {};
}

}  // namespace

std::optional<ProcEntry> ProcEntry::Open(const std::string& proc, pid_t pid) {
  ProcEntry entry;
  entry.folder_.Reset(
      open(fmt::format("{}/{}", proc, pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!entry.folder_.valid()) return std::nullopt;

  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const std::string stat = entry.Read("stat");
  const size_t left = stat.find('('), right = stat.rfind(')');
  if (left == std::string::npos || right == std::string::npos) return std::nullopt;
  const auto fields = SplitList(std::string_view(stat).substr(right + 1), ' ');
  if (fields.size() <= kRssPages) return std::nullopt;
  const auto number = [&](StatField at) { return ParseNumber<int64_t>(fields[at]).value_or(0); };
  // A process whose first thread has ended looks like a zombie while the others run.
  if (fields[kState] == "X" || (fields[kState] == "Z" && number(kThreadCount) <= 1))
    return std::nullopt;

  const std::string status = entry.Read("status");
  const auto uid = ParseNumber<uid_t>(After("Uid:\t", status, "\t"));
  if (!uid || ParseNumber<pid_t>(After("Tgid:\t", status, "")) != pid) return std::nullopt;
  entry.facts_ = {.pid = pid,
                  .parent = static_cast<pid_t>(number(kParent)),
                  .uid = *uid,
                  .name = stat.substr(left + 1, right - left - 1),
                  .state = fields[kState].front(),
                  .start_ticks = number(kStartTicks),
                  .cpu_ticks = number(kUserTicks) + number(kSystemTicks),
                  .rss_bytes = number(kRssPages) * getpagesize()};
  return entry;
}

std::string ProcEntry::Cgroup() const { return std::string(After("0::", Read("cgroup"), "")); }

std::string ProcEntry::Program() const {
  char path[PATH_MAX];
  const ssize_t size = readlinkat(folder_.get(), "exe", path, sizeof path);
  return {path, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::string ProcEntry::CommandLine() const {
  std::string line = Read("cmdline");
  std::ranges::replace(line, '\0', ' ');
  return std::string(Trim(line));
}

bool ProcEntry::Signal(int signal) const {
  return syscall(SYS_pidfd_send_signal, folder_.get(), signal, nullptr, 0) == 0;
}

std::string ProcEntry::Read(const char* name) const {
  const Fd file(openat(folder_.get(), name, O_RDONLY | O_CLOEXEC));
  char text[kMostBytes];
  const ssize_t size = file.valid() ? read(file.get(), text, sizeof text) : 0;
  return {text, static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<pid_t> ListPids(const std::string& proc) {
  std::vector<pid_t> pids;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(proc.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const auto pid = ParseNumber<pid_t>(entry->d_name)) pids.push_back(*pid);
  }
  std::ranges::sort(pids);
  return pids;
}

}  // namespace sluice::node
