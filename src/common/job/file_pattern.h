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

}  // namespace sluice
