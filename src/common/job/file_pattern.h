// The % patterns in the names of a job's standard streams.
#pragma once

#include <string>
#include <string_view>

#include "sluice/v1/job.pb.h"

namespace sluice {

// The pattern as given, or the default: /dev/null, "slurm-%j.out" ("slurm-%A_%a.out" in an array),
// and for standard error whatever standard output is.
std::string StdinPattern(const v1::Job& job);
std::string StdoutPattern(const v1::Job& job);
std::string StderrPattern(const v1::Job& job);

// The absolute path that `pattern` names for the job's batch script.
std::string ExpandFilePattern(std::string_view pattern, const v1::Job& job);

// What a pattern comes to for a step.
struct StepFile {
  // Absolute. If `per_task`, it still has %N, %n, %t and %% in it, and no other pattern.
  std::string path;
  // It has one of the first three, so that each node opens it for its own tasks.
  bool per_task = false;
};
StepFile ExpandForStep(std::string_view pattern, const v1::Job& job, std::string_view step,
                       std::string_view work_dir);

// The path that such a StepFile names for one task.
std::string ExpandForTask(std::string_view pattern, std::string_view node, uint32_t node_id,
                          uint32_t rank);

}  // namespace sluice
