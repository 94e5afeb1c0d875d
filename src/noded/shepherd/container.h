// The processes of a job or a step: those in its cgroup, and those beneath this process. A
// subreaper loses none of its descendants, so without a cgroup nothing escapes either, but finding
// them is slower.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"
#include "noded/shepherd/poller.h"

namespace sluice::node {

// Children of this process that are left out, with what they have started.
using Spared = std::set<pid_t>;

class Container {
 public:
  // `cgroup` is empty if there is to be none. It may be left over from a dead shepherd.
  explicit Container(std::string cgroup) : cgroup_(std::move(cgroup)) {}

  Container ForStep(std::string_view step) const;

  // For a step's. Makes the job's too.
  Status Create();

  // As fork(2), but the child is born inside.
  pid_t Fork() const;

  std::vector<pid_t> Members(const Spared& spared) const;

  // The `first` get the signal before the others. SIGSTOP catches up with forks.
  void Signal(int signal, const std::vector<pid_t>& first, const Spared& spared) const;

  // False if there is no cgroup, nothing in it, or no way to kill it whole.
  bool KillCgroup() const;

  // Requires that the caller has reaped its dead children.
  bool IsEmpty() const;

  // Kills until nothing is left, and removes the cgroup. `wait` has to reap.
  void Clear(const Waiter& wait) const;

 private:
  bool IsPopulated() const;

  const std::string cgroup_;
  Fd folder_;
};

}  // namespace sluice::node
