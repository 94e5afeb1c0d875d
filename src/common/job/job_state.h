// The names of job states.
#pragma once

#include <optional>
#include <string_view>

#include "sluice/v1/job.pb.h"

namespace sluice {

// "PENDING" and "PD".
std::string_view StateName(v1::JobState state);
std::string_view StateCode(v1::JobState state);

// Takes either spelling, in any letter case.
std::optional<v1::JobState> ParseJobState(std::string_view text);

// Whether the attempt has ended. Its nodes may still be cleaning up.
constexpr bool IsFinal(v1::JobState state) {
  return state != v1::JOB_PENDING && state != v1::JOB_RUNNING && state != v1::JOB_SUSPENDED;
}

// The state that squeue shows.
inline v1::JobState ShownState(const v1::JobStatus& status) {
  return status.completing() ? v1::JOB_COMPLETING : status.state();
}

}  // namespace sluice
