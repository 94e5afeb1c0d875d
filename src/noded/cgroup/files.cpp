#include "noded/cgroup/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <memory>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node::cgroup {
namespace {

constexpr char kLabel[] = "user.sluice.folder";

}  // namespace

Status Write(const std::string& cgroup, std::string_view file, std::string_view text) {
  const std::string path = fmt::format("{}/{}", cgroup, file);
  const Fd fd(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return fd.valid() && WriteAll(fd.get(), text).ok() ? Status() : SystemFailure(path);
}

std::optional<int64_t> Number(const std::string& cgroup, std::string_view file,
                              std::string_view key) {
  if (cgroup.empty()) return std::nullopt;
  const Result<std::string> text = ReadFile(fmt::format("{}/{}", cgroup, file));
  if (!text.ok()) return std::nullopt;
  if (key.empty()) return ParseNumber<int64_t>(Trim(*text));
  for (const std::string_view line : SplitList(*text, '\n')) {
    if (const auto [name, value] = SplitOnce(line, ' '); name == key && value)
      return ParseNumber<int64_t>(*value);
  }
  return std::nullopt;
}

bool IsPopulated(const std::string& cgroup) {
  if (cgroup.empty()) return false;
  const Result<std::string> events = ReadFile(cgroup + "/cgroup.events");
  if (!events.ok()) return errno != ENOENT && errno != ENODEV;
  return events->find("populated 0") == std::string::npos;
}

std::vector<pid_t> Members(const std::string& cgroup) {
  std::vector<pid_t> members;
  if (cgroup.empty()) return members;
  if (const Result<std::string> text = ReadFile(cgroup + "/cgroup.procs"); text.ok()) {
    for (const std::string_view line : SplitList(*text, '\n')) {
      // One from another PID namespace is listed as 0, which kill(2) would take for our own group.
      if (const pid_t pid = ParseNumber<pid_t>(line).value_or(0); pid > 0) members.push_back(pid);
    }
  }
  for (const std::string& child : Children(cgroup)) {
    const std::vector<pid_t> more = Members(child);
    members.insert(members.end(), more.begin(), more.end());
  }
  return members;
}

void Remove(const std::string& cgroup) {
  if (cgroup.empty() || rmdir(cgroup.c_str()) == 0 || errno == ENOENT) return;
  for (const std::string& child : Children(cgroup)) Remove(child);
  rmdir(cgroup.c_str());
}

std::vector<std::string> Children(const std::string& cgroup) {
  std::vector<std::string> paths;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(cgroup.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..")
      paths.push_back(fmt::format("{}/{}", cgroup, name));
  }
  return paths;
}

void SetLabel(const std::string& cgroup, std::string_view label) {
  setxattr(cgroup.c_str(), kLabel, label.begin(), label.size(), 0);
}

std::string LabelOf(const std::string& cgroup) {
  char label[PATH_MAX];
  const ssize_t size = getxattr(cgroup.c_str(), kLabel, label, sizeof label);
  return size < 0 ? "" : std::string(label, size);
}

}  // namespace sluice::node::cgroup
