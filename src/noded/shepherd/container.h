// The processes of a job: those in its cgroup, and those beneath the shepherd. A subreaper loses
// none of its descendants, so without a cgroup nothing escapes either, but finding them is slower.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"

namespace sluice::node {

class Container {
 public:
  // `cgroup` is empty if there is to be none. It may be left over from a dead shepherd.
  explicit Container(std::string cgroup) : cgroup_(std::move(cgroup)) {}

  Status Create();

  // As fork(2), but the child is born inside.
  pid_t Fork() const;

  std::vector<pid_t> Members() const;

  // `first`, if not 0, gets the signal before the others. SIGSTOP catches up with forks.
  void Signal(int signal, pid_t first) const;

  void Kill() const;

  // Requires that the caller has reaped its dead children.
  bool IsEmpty() const;

  void Remove() const;

 private:
  std::string StepPath() const { return cgroup_ + "/step_batch"; }
  bool IsPopulated() const;

  const std::string cgroup_;
  Fd step_;
};

// The living processes beneath this one, except the `spared` ones and those beneath them.
std::vector<pid_t> Descendants(const std::set<pid_t>& spared = {});

}  // namespace sluice::node
