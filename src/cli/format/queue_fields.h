// The columns of squeue.
#pragma once

#include <span>

#include "cli/format/job_row.h"
#include "cli/format/table.h"

namespace sluice::cli {

std::span<const Field<JobRow>> JobFields();

// For rows that have a step.
std::span<const Field<JobRow>> StepFields();

}  // namespace sluice::cli
