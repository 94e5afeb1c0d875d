// Whose a process is: a job's, the system's, or nobody's business, which is a stray.
//
// The jobs of every node daemon on the machine count, even of one that is down, so the answer comes
// from /proc: a job's process is beneath a shepherd, or in a job's cgroup beside the shepherds'
// own. Only a shepherd of root or of this daemon's user is believed, since anyone can imitate the
// names.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "noded/host/proc_entry.h"

namespace sluice::node {

struct Membership {
  uint32_t job_id = 0;
  // Empty for a prolog, say.
  std::string step;
  // Empty if it cannot be told.
  std::string node;

  bool operator==(const Membership&) const = default;
};

struct HostView {
  std::string proc = "/proc";
  uid_t uid_min = 1000;
  // Logins that were put in a job without a cgroup, which /proc knows nothing of.
  std::map<pid_t, Membership> adopted;
};

// From the text of /etc/login.defs.
uid_t UidMin(std::string_view login_defs);

// It remembers what it has read, so it is for one pass over the processes.
class Ownership {
 public:
  explicit Ownership(HostView view);

  // Absent for a shepherd itself.
  std::optional<Membership> JobOf(const ProcEntry& process);

  bool IsSystem(const ProcEntry& process) const;

  // False for one that has ended before its parents were found.
  bool IsStray(const ProcEntry& process);

 private:
  // What a process makes of those beneath it.
  struct Lineage {
    int64_t start_ticks = 0;
    Membership membership;
  };

  std::optional<Membership> ByCgroup(const ProcEntry& process) const;
  // Absent if the process has ended meanwhile.
  std::optional<Membership> Inherited(const ProcEntry& process, int depth);
  std::optional<Lineage> LineageOf(pid_t pid, int depth);

  const HostView view_;
  std::set<std::string, std::less<>> trees_;
  std::map<pid_t, Lineage> lineages_;
};

}  // namespace sluice::node
