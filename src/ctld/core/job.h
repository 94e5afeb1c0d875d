// A job in the controller's memory, and the array that it may be part of.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/types.h"
#include "common/job/job_state.h"
#include "common/notation/index_set.h"
#include "ctld/core/meter.h"
#include "ctld/core/packed_spec.h"
#include "ctld/sched/queue.h"
#include "sluice/store/records.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::core {

using sched::NodeIndex;

// In place of a node that is no longer configured.
inline constexpr NodeIndex kNoNode = UINT32_MAX;

using TresList = google::protobuf::RepeatedPtrField<v1::Tres>;

// The part of a job that is stored.
struct JobRecord {
  JobId id{};
  // Never changed in place: the tasks of an array share it, and so does the store's thread.
  std::shared_ptr<const PackedSpec> spec;
  // Without `requested_tres`, which would double its size.
  v1::JobStatus status;
  records::JobNotes notes;
  // The bytes of a v1::JobStatus that has just that field.
  std::string packed_tres;

  TresList RequestedTres() const;
  void SetRequestedTres(TresList tres);

  bool IsPending() const { return status.state() == v1::JOB_PENDING; }
  bool IsRunning() const { return status.state() == v1::JOB_RUNNING; }
  bool IsSuspended() const { return status.state() == v1::JOB_SUSPENDED; }
  bool IsActive() const { return IsRunning() || IsSuspended(); }
  bool HasEnded() const { return IsFinal(status.state()); }
  // Ended, and gone from its nodes.
  bool IsDone() const { return HasEnded() && !status.completing(); }

  bool InArray() const { return status.has_array(); }
  // The id that users know it by: its array's, if it is in one.
  JobId SubmissionId() const { return InArray() ? JobId{status.array().job_id()} : id; }
};

// One of a waiting job's entries in the scheduler's queue.
struct Bid {
  sched::Rank rank;
  const sched::Shape* shape = nullptr;
  // These three are set if limits apply: the least that it takes, and the limit that it last met.
  const Regime* regime = nullptr;
  std::shared_ptr<const Need> need;
  Excess excess;
};

struct Job : JobRecord {
  // In an array, the indexes that this record stands for.
  IndexSet tasks;
  // One for each of `status.shares`.
  std::vector<NodeIndex> nodes;
  std::vector<Bid> bids;
  // When they have to be made anew, although nothing has changed.
  Time bids_expire = sched::kNever;
  Tally tally;
  // Set while no srun or salloc attends a job that needs one.
  Time attend_by = sched::kNever;
  Time wake = sched::kNever;
  bool changed = false;
};

// How a job, or the tasks of an array so far, ended. A job on its own counts as task 0.
struct Fate {
  bool is_array = false;
  IndexSet succeeded;
  IndexSet failed;
  // When the last of them started, or ended without starting.
  Time start;
  // Of the one that ended worst.
  v1::JobState state = v1::JOB_COMPLETED;
  v1::ExitStatus exit;

  void Add(const v1::JobStatus& status);
};

// The fates of jobs that have left the queue, read from history. Nothing for an id never given out.
using Precedents = std::map<JobId, std::optional<Fate>>;

struct Array {
  // The records that are still in the queue, by the index or else among the ranges.
  std::map<uint32_t, JobId> singles;
  std::set<JobId> ranges;
  std::set<JobId> pending;
  // Started, and not yet gone from their nodes.
  uint32_t started = 0;
  uint32_t throttle = 0;
  Fate fate;

  bool IsDone() const { return pending.empty() && started == 0; }
};

// With the whole request and the whole status.
v1::Job MessageOf(const JobRecord& job);

// The indexes of an array that a record stands for.
IndexSet TasksOf(const v1::ArrayStatus& array);
void SetTasks(const IndexSet& tasks, v1::ArrayStatus& array);

// The time that a job has run, less any suspension.
Duration RunTime(const v1::JobStatus& status, Time now);

// "12", "12_3" or "12+1", for messages.
std::string Label(const JobRecord& job);

}  // namespace sluice::core
