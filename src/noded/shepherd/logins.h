// Processes that a job has adopted, such as its owner's ssh logins. They join the step "extern".
// Where there is no cgroup, they and the descendants that Follow sees are held by pidfds.
#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

inline constexpr char kExternStep[] = "extern";

class Logins {
 public:
  explicit Logins(const Plan& plan) : plan_(plan) {}

  Status Adopt(pid_t pid);

  // Forgets the dead, and takes in what the living have started.
  void Follow();
  std::vector<pid_t> Members() const;
  void Signal(int signal);

  // Kills until none is left that is held by a pidfd. The others go with the job's cgroup.
  void Clear(const Waiter& wait);

 private:
  bool Hold(pid_t pid);

  const Plan& plan_;
  std::map<pid_t, Fd> held_;
  bool ever_ = false;
};

}  // namespace sluice::node
