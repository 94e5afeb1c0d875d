// What an srun command line asks for, given the job that it runs in.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/options/components.h"
#include "cli/options/multi_prog.h"
#include "common/config/settings.h"
#include "sluice/node/step_link.pb.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::cli {

struct StepComponent {
  JobOptions options;
  CommandLine command;
  // With --multi-prog, by rank.
  std::vector<CommandLine> commands;
  // What --export lets through, each entry ended by a NUL byte.
  std::string environment;
  // Set once there is a job.
  v1::Job job;
};

struct StepPlan {
  // The options of all the components together, for what concerns the whole step.
  JobOptions overall;
  std::vector<ComponentWords> words;
  std::string submit_line;
  std::optional<node::MpiWorld::Kind> mpi;

  // srun has made the job, or is to.
  bool owns_job = false;
  // The variables of this process are about the job.
  bool inside_job = false;
  // All the components of the job, even those that the step leaves out.
  std::vector<v1::Job> jobs;
  std::vector<StepComponent> components;
};

// Reads the command line, which may end the command, as --help does.
Verdict ReadSrunWords(Words words, StepPlan& plan);

// Settles `components` for `plan.jobs`, or for a new job if there are none.
Verdict PlanComponents(const Settings& settings, StepPlan& plan);

// Requires each component's job.
Verdict RequestFor(const StepPlan& plan, v1::CreateStepRequest& request);

}  // namespace sluice::cli
