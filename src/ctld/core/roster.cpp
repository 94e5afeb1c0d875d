#include "ctld/core/roster.h"

#include "common/base/strings.h"
#include "ctld/core/dependency.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

void List(State& state, const Job& job) {
  if (!job.IsDone()) {
    ++state.unfinished_jobs;
    AddNamesake(state, job);
  }
  if (job.IsSuspended() && job.notes.run().suspended_by_preemption()) state.yielding.insert(job.id);
  if (!job.InArray()) return;
  Array& array = state.arrays[job.SubmissionId()];
  if (job.status.array().has_task_id()) {
    array.singles.emplace(job.tasks.first(), job.id);
  } else {
    array.ranges.insert(job.id);
  }
  if (job.IsDone()) {
    array.fate.Add(job.status);
    return;
  }
  array.throttle = job.status.array().throttle();
  array.fate.succeeded.Remove(job.tasks);
  array.fate.failed.Remove(job.tasks);
  if (job.IsPending()) {
    array.pending.insert(job.id);
  } else {
    ++array.started;
  }
}

void Unlist(State& state, const Job& job) {
  if (!job.IsDone()) {
    --state.unfinished_jobs;
    RemoveNamesake(state, job);
  }
  state.yielding.erase(job.id);
  if (!job.InArray()) return;
  Array& array = state.arrays.at(job.SubmissionId());
  if (job.status.array().has_task_id()) array.singles.erase(job.status.array().task_id());
  array.ranges.erase(job.id);
  array.pending.erase(job.id);
  if (!job.IsPending() && !job.IsDone()) --array.started;
}

}  // namespace

Job& Enroll(State& state, JobRecord record) {
  const JobId id = record.id;
  const size_t count = state.jobs.size();
  Job& job = state.jobs.try_emplace(state.jobs.end(), id, Job{std::move(record)})->second;
  INVARIANT(state.jobs.size() > count);
  if (job.InArray()) job.tasks = TasksOf(job.status.array());
  state.last_job = std::max(state.last_job, id);
  List(state, job);
  return job;
}

void Purge(State& state, Job& job) {
  Unlist(state, job);
  state.SetTimer(Timer::Kind::kJob, Raw(job.id), job.wake, sched::kNever);
  if (const auto array = state.arrays.find(job.SubmissionId()); array != state.arrays.end()) {
    if (array->second.singles.empty() && array->second.ranges.empty()) state.arrays.erase(array);
  }
  state.jobs.erase(JobId{job.id});
}

Relisting::Relisting(State& state, Job& job) : state_(state), job_(job) { Unlist(state, job); }

Relisting::~Relisting() {
  List(state_, job_);
  state_.Touch(job_);
}

Status ParseArray(const Settings& settings, std::string_view text, v1::ArrayStatus& array) {
  if (settings.max_array_size == 0) return Refusal(Error::kInvalidArray).Hint("MaxArraySize is 0");
  const auto [indexes, limit] = SplitOnce(text, '%');
  const std::optional<uint32_t> throttle = limit ? ParseNumber<uint32_t>(*limit) : 0;
  const std::optional<IndexSet> tasks = IndexSet::Parse(indexes, settings.max_array_size - 1);
  if (!tasks || tasks->empty() || !throttle) {
    return Refusal(Error::kInvalidArray)
        .Hint("write indexes as in 0-15, 1,3,7 or 0-99:2%10; MaxArraySize allows up to index {}",
              settings.max_array_size - 1);
  }
  const int64_t most = settings.scheduler_parameters.Number("max_array_tasks", kUnlimited);
  if (std::cmp_greater(tasks->size(), most)) {
    return Refusal(Error::kInvalidArray).Hint("max_array_tasks allows {} tasks", most);
  }
  array.set_task_ids(tasks->ToString());
  array.set_throttle(*throttle);
  array.set_count(tasks->size());
  array.set_min(tasks->first());
  array.set_max(tasks->last());
  const std::optional<std::string_view> step = SplitOnce(indexes, ':').second;
  array.set_step(ParseNumber<uint32_t>(step.value_or("1")).value_or(1));
  return {};
}

Job& SplitTasks(State& state, Job& job, const IndexSet& tasks) {
  if (tasks == job.tasks) {
    const Relisting relisting(state, job);
    SetTasks(tasks, *job.status.mutable_array());
    return job;
  }
  JobRecord record = job;
  record.id = state.NextJobId();
  SetTasks(tasks, *record.status.mutable_array());
  job.tasks.Remove(tasks);
  job.status.mutable_array()->set_task_ids(job.tasks.ToString());
  state.Touch(job);
  Job& part = Enroll(state, std::move(record));
  state.Touch(part);
  Recount(state, job);
  Recount(state, part);
  return part;
}

Job& SplitTask(State& state, Job& job, uint32_t task) {
  IndexSet one;
  one.Add(task);
  return SplitTasks(state, job, one);
}

}  // namespace sluice::core
