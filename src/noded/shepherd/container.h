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
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

// Children of this process that are left out, with what they have started.
using Spared = std::set<pid_t>;

class Container {
 public:
  // The whole job's. Its cgroup may be left over from a dead shepherd.
  explicit Container(const Plan& plan) : plan_(plan), cgroup_(plan.cgroup()) {}

  Container ForStep(std::string_view step) const;

  // Empty if there is none.
  const std::string& cgroup() const { return cgroup_; }

  // Makes the cgroup, with its limits, unless it exists. The job's comes before any step's.
  Status Create(const Allotment& given);

  // As fork(2), but the child is born inside, with the job's CPUs, folders and session.
  pid_t Fork() const;
  // The child sees the job's folders, but is free of its limits, which may be exhausted.
  pid_t ForkBeside() const;

  std::vector<pid_t> Members(const Spared& spared) const;

  // The `first` get the signal before the others. SIGSTOP catches up with forks.
  void Signal(int signal, const std::vector<pid_t>& first, const Spared& spared) const;

  // False if there is no cgroup, nothing in it, or no way to kill it whole.
  bool KillCgroup() const;

  // Requires that the caller has reaped its dead children.
  bool IsEmpty() const;

  // Kills until nothing is left. `wait` has to reap.
  void Clear(const Waiter& wait) const;
  // What the cgroup has counted goes with it.
  void Remove() const;

 private:
  Container(const Plan& plan, std::string cgroup) : plan_(plan), cgroup_(std::move(cgroup)) {}

  pid_t ForkInCgroup() const;

  const Plan& plan_;
  const std::string cgroup_;
  google::protobuf::RepeatedField<uint32_t> cpus_;
  Fd folder_;
};

}  // namespace sluice::node
