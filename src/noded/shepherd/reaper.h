// The ends of a process's children, and what they used.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "common/base/file.h"

namespace sluice::node {

struct Death {
  pid_t pid = 0;
  int status = 0;
  rusage usage{};
};

// Requires that SIGCHLD is blocked.
class Reaper {
 public:
  Reaper();

  // Readable when Reap has something to do.
  int fd() const { return signals_.get(); }
  std::vector<Death> Reap() const;

 private:
  Fd signals_;
};

// `total` is a Progress or a StepUsage.
template <typename Total>
void AddUsage(const rusage& usage, Total& total) {
  constexpr int64_t kBlock = 512;
  const auto micros = [](timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  total.set_user_cpu_microseconds(total.user_cpu_microseconds() + micros(usage.ru_utime));
  total.set_system_cpu_microseconds(total.system_cpu_microseconds() + micros(usage.ru_stime));
  total.set_max_rss_bytes(std::max<int64_t>(total.max_rss_bytes(), usage.ru_maxrss * 1024));
  total.set_read_bytes(total.read_bytes() + usage.ru_inblock * kBlock);
  total.set_written_bytes(total.written_bytes() + usage.ru_oublock * kBlock);
  total.set_major_faults(total.major_faults() + usage.ru_majflt);
}

// The members that Progress, StepUsage and v1::Usage have in common.
template <typename From, typename To>
void CopyUsage(const From& from, To& to) {
  to.set_user_cpu_microseconds(from.user_cpu_microseconds());
  to.set_system_cpu_microseconds(from.system_cpu_microseconds());
  to.set_max_rss_bytes(from.max_rss_bytes());
  to.set_read_bytes(from.read_bytes());
  to.set_written_bytes(from.written_bytes());
  to.set_major_faults(from.major_faults());
  to.set_oom_kills(from.oom_kills());
}

}  // namespace sluice::node
