// What a job takes over from the process that submits it.
#pragma once

#include <string>

#include "cli/options/job_options.h"
#include "common/config/settings.h"

namespace sluice::cli {

// Within a job, takes the variables that describe that job out of this process's environment, so
// that they are neither read as options nor passed on.
void ForgetParentJob();

// The entries of `environment` that --export and --export-file choose, each ended by a NUL byte.
// Marks the spec if the job is to start from the variables of a login.
Verdict ExportEnvironment(JobOptions& options, const char* const* environment, std::string& block);

// The umask, nice value, resource limits, host and session of this process.
Verdict DescribeSubmitter(JobOptions& options, const Settings& settings);

}  // namespace sluice::cli
