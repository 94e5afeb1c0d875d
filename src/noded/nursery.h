// The daemon's handle on the process that forks its shepherds.
#pragma once

#include <sys/types.h>

#include <string>

#include "common/base/file.h"
#include "common/base/result.h"

namespace sluice::node {

class Nursery {
 public:
  // Without `use_cgroups`, or where none can be made, jobs are held by their shepherds alone.
  static Result<Nursery> Start(std::string program, std::string node, bool use_cgroups,
                               std::string delegated_cgroup = "");

  // The folder for the jobs' cgroups, or empty.
  const std::string& cgroup_tree() const { return cgroup_tree_; }

  // Asks for a shepherd for the attempt in `folder`, which will accept on `listener`.
  Status Request(const std::string& folder, const Fd& listener);

  // Removes the process and the cgroups. Requires that no shepherd is at work.
  void Dismiss();

 private:
  Status Spawn();

  std::string program_;
  std::string node_;
  bool use_cgroups_ = false;
  std::string delegated_cgroup_;
  std::string cgroup_tree_;
  pid_t pid_ = 0;
  Fd socket_;
};

}  // namespace sluice::node
