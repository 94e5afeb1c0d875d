// From the controller's ticket and srun's request to what a keeper does.
#pragma once

#include <string>

#include "common/base/result.h"
#include "noded/launch/job_environment.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

struct StepOrigin {
  std::string srun_address;
  // The path of sluice-pmi.
  std::string mpi_server;
};

// `step` is the controller's word, and `launch` only the user's: a keeper relies on the checks
// here.
Result<StepPlan> MakeStepPlan(const v1::Step& step, LaunchTasks launch, const Site& site,
                              const StepOrigin& origin);

}  // namespace sluice::node
