// One process in /proc. Its folder stays open and serves as its pidfd, so all that is read and
// every signal concern this process, even if its pid is given to another.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace sluice::node {

struct ProcessFacts {
  pid_t pid = 0;
  pid_t parent = 0;
  // The real one, which running a set-uid program does not change.
  uid_t uid = 0;
  // As the kernel keeps it: at most 15 bytes of the program's file name.
  std::string name;
  char state = '?';
  // Since the boot.
  int64_t start_ticks = 0;
  int64_t cpu_ticks = 0;
  int64_t rss_bytes = 0;
};

class ProcEntry {
 public:
  // Absent for a process that has ended, and for the id of a thread. `proc` is "/proc".
  static std::optional<ProcEntry> Open(const std::string& proc, pid_t pid);

  const ProcessFacts& facts() const { return facts_; }

  // These three are empty if they cannot be read.
  std::string Cgroup() const;
  std::string Program() const;
  // With blanks between the arguments. Can block for as long as the process is stuck.
  std::string CommandLine() const;

  // Leaves errno set.
  bool Signal(int signal) const;

 private:
  std::string Read(const char* name) const;

  Fd folder_;
  ProcessFacts facts_;
};

// Ascending.
std::vector<pid_t> ListPids(const std::string& proc);

}  // namespace sluice::node
