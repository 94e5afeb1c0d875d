// job_container/tmpfs: a mount and an IPC namespace for a job. The shepherd stays outside and only
// holds them open, so they go, with /dev/shm and the System V objects, when it lets go.
#pragma once

#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class PrivateFolders {
 public:
  // Fills in the plan's `namespaces` and `root`. The attempt's `folder` stays in the job's sight.
  Status Create(const std::string& folder, Plan& plan);

  // Requires that nothing of the job is left. False if there are files for ExecRemoval.
  bool Release(const Plan& plan);

 private:
  std::vector<Fd> held_;
};

// For a child that is still root. Does nothing if the job has no namespaces.
bool EnterNamespaces(const Plan& plan);

[[noreturn]] void ExecRemoval(const Plan& plan);

}  // namespace sluice::node
