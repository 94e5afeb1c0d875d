// The files of a cgroup v2, which is named by the path of its folder.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace sluice::node::cgroup {

// Leaves errno set.
Status Write(const std::string& cgroup, std::string_view file, std::string_view text);

// The number that a file holds, or with a `key` that of its line "KEY NUMBER". Absent for "max".
std::optional<int64_t> Number(const std::string& cgroup, std::string_view file,
                              std::string_view key = "");

bool IsPopulated(const std::string& cgroup);

// These two take in the cgroups beneath it.
std::vector<pid_t> Members(const std::string& cgroup);
void Remove(const std::string& cgroup);

std::vector<std::string> Children(const std::string& cgroup);

// A job's cgroup bears the path of its folder in the spool, so that a daemon knows its own.
void SetLabel(const std::string& cgroup, std::string_view label);
std::string LabelOf(const std::string& cgroup);

// Corrects `usage`, a Progress or a StepUsage, by what the cgroup has counted, which takes in
// processes that nobody waited for. Returns the peak of its memory, or 0 if that is not counted.
template <typename Usage>
int64_t CorrectUsage(const std::string& cgroup, int tasks, Usage& usage) {
  if (const auto user = Number(cgroup, "cpu.stat", "user_usec"))
    usage.set_user_cpu_microseconds(*user);
  if (const auto system = Number(cgroup, "cpu.stat", "system_usec"))
    usage.set_system_cpu_microseconds(*system);
  const int64_t peak = Number(cgroup, "memory.peak").value_or(0);
  // The tasks are counted together, and the largest of them had no less than the mean.
  if (peak > 0) {
    usage.set_max_rss_bytes(
        tasks <= 1 ? peak : std::clamp<int64_t>(usage.max_rss_bytes(), peak / tasks, peak));
  }
  return peak;
}

}  // namespace sluice::node::cgroup
