// What squeue, sacct and scontrol all derive from a job's record.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/text.h"
#include "sluice/v1/job.pb.h"

namespace sluice::cli {

// What the rows of one listing share.
struct Display {
  int64_t now = 0;
  std::string cluster;
  UnitStyle units;
  // Shows file names with their % patterns filled in.
  bool expand_patterns = false;
  // JobRequeue of slurm.conf.
  bool requeue_by_default = true;
};

// One line of a listing: a job, some tasks of an array, or a step.
struct JobRow {
  JobRow(const v1::Job& record, const Display& shared);

  const v1::JobSpec& spec() const { return job->spec(); }
  const v1::JobStatus& status() const { return job->status(); }
  uint32_t array_id() const { return status().has_array() ? status().array().job_id() : job->id(); }

  const v1::Job* job;
  const Display* display;
  // In an array, one of these.
  std::optional<uint32_t> task;
  std::string tasks;
  std::string_view partition;
  const v1::Step* step = nullptr;
  // The step's processes, for sstat.
  std::span<const uint32_t> pids;
};

// Narrows a row that stands for several tasks to those that `wanted` names, if it names any.
void KeepWantedTasks(JobRow& row, std::span<const std::pair<uint32_t, std::string>> wanted);

// Appends a row for each of the tasks that `row` stands for.
void AppendEachTask(const JobRow& row, std::vector<JobRow>& rows);

// "3", "3-6%2", or nothing outside an array. A list longer than `limit` is cut and ends in "...".
std::string TaskText(const JobRow& row, size_t limit = SIZE_MAX);

// What SLURM_BITSTR_LEN allows.
size_t TaskTextLimit();

// "7", "7+1", "7_3" or "7_[3-6%2]", and for a step "7.batch".
std::string DisplayId(const JobRow& row, size_t limit = SIZE_MAX);

// "7-9", or nothing if the job is not heterogeneous.
std::string HetIdSet(const v1::JobStatus& status);

// "Block", "Cyclic" and so on.
std::string DistributionName(const v1::Step& step);

// In minutes; kUnlimited where only the job's counts.
uint32_t StepLimit(const v1::Step& step);

// The sum of the peaks of its tasks, in bytes.
int64_t TotalRss(const v1::Step& step);

inline bool HasScript(const v1::JobSpec& spec) { return spec.kind() == v1::JobSpec::KIND_BATCH; }

// Seconds, without the time spent suspended.
int64_t RunTime(const JobRow& row);

// Actual or expected moments; 0 where nobody can tell.
int64_t EligibleTime(const JobRow& row);
int64_t StartTime(const JobRow& row);
int64_t EndTime(const JobRow& row);

std::string_view ReasonOf(const v1::JobStatus& status);
std::string QosOf(const v1::JobSpec& spec);
bool MayRequeue(const JobRow& row);
Mebibytes MinMemory(const v1::JobStatus& status);
std::string OverSubscribeText(const v1::JobStatus& status);
std::string ExclusiveText(const v1::JobStatus& status);
std::string ExitText(const v1::ExitStatus& exit);
std::string TresPerTask(const v1::JobSpec& spec);

// A hostlist as a user wrote it, sorted and folded, with each host once.
std::string TidyHostlist(const std::string& hostlist);

// "gres/gpu:N", or nothing for 0.
std::string PerGpu(int64_t amount);

// The number, or "*" for 0.
std::string CountOrAny(uint32_t count);

using TresList = google::protobuf::RepeatedPtrField<v1::Tres>;

// "cpu=2,mem=1G,node=1", in the list's order or by name.
std::string ShowTres(const TresList& list, UnitStyle units = {}, bool by_name = false);
int64_t TresCount(const TresList& list, std::string_view name);

// "gpu:a100:2(IDX:0-1)", with the devices only if `with_devices`.
std::string ShowGres(const v1::GresShare& share, bool with_devices);

}  // namespace sluice::cli
