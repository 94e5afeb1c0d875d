// The ways in which a command line names jobs, users and the like.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/console.h"
#include "common/base/strings.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::cli {

// "7", "7_3", "7_[1-5,9]", "7_*" or "7+1", perhaps followed by ".STEP".
struct JobName {
  v1::JobRef ref;
  std::string step;
};
std::optional<JobName> ParseJobName(std::string_view text);

// The inverse, without the step.
std::string ShowJobRef(const v1::JobRef& ref);

// Names this job alone, where its id may also be that of its array or heterogeneous job.
v1::JobRef RefToOnly(const v1::Job& job);

// The items between the commas and blanks that are not within brackets.
std::vector<std::string_view> SplitJobList(std::string_view list);

// Appends the items of such a list.
Verdict ParseJobNames(std::string_view list, std::vector<JobName>& names);

// The same for the value of -j, which may also be the one operand.
Verdict ParseJobOption(const std::optional<std::string>& list,
                       std::span<const std::string> operands, std::vector<JobName>& names);

// For KeepWantedTasks.
std::vector<std::pair<uint32_t, std::string>> WantedTasks(const v1::JobFilter& filter);

// Whether `names` has the job, or this step of it. A step is found by the id of its own job or by
// that of its array and task.
bool NamesJob(const std::vector<JobName>& names, const v1::Job& job, std::string_view step);

// A number counts as a uid even if no user has it.
std::optional<uint32_t> ParseUser(std::string_view name_or_uid);

// No job has this owner.
inline constexpr uint32_t kNoUser = UINT32_MAX;

// For a listing. As in Slurm, a user who does not exist is reported, and matches no job.
void AddUsers(std::string_view list, v1::JobFilter& filter);

// As ParseJobState, and also the states that Slurm has and Sluice's jobs are never in. These give
// JOB_COMPLETING in history and JOB_REQUEUED in the queue, which match nothing there.
std::optional<v1::JobState> ParseStateInFilter(std::string_view text, bool in_history);

inline void AddItems(std::string_view list,
                     google::protobuf::RepeatedPtrField<std::string>& field) {
  for (const std::string_view item : SplitList(list)) field.Add(std::string(item));
}

}  // namespace sluice::cli
