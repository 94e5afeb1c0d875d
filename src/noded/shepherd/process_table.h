// What /proc says of the host's processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::node {

struct Effort {
  int64_t user_microseconds = 0;
  int64_t system_microseconds = 0;
  int64_t major_faults = 0;
};

struct Process {
  bool dead = false;
  int64_t rss_bytes = 0;
  Effort own;
  // Of the children that it has waited for.
  Effort reaped;
};

// Read once, when it is made.
class ProcessTable {
 public:
  ProcessTable();

  // The living processes beneath `root`, except the `spared` ones and those beneath them.
  std::vector<pid_t> Beneath(pid_t root, const std::set<pid_t>& spared = {}) const;

  // A dead one if there is none.
  Process Find(pid_t pid) const;

 private:
  std::map<pid_t, Process> processes_;
  std::multimap<pid_t, pid_t> children_;
};

// The number after "\nNAME:" in a file of the process's, or 0.
int64_t ProcField(pid_t pid, std::string_view file, std::string_view name);

std::vector<std::string> Subfolders(const std::string& folder);

// Has ps show this process as "sluice-shepherd: WHAT", as far as its first argument has room.
void SetTitle(std::string_view what);

// Of this process, living or not yet reaped.
bool HasChildren();

}  // namespace sluice::node
