#include "ctld/core/targets.h"

#include "common/job/refusal_wire.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/roster.h"

namespace sluice::core {
namespace {

// More tasks than this stay a range, so that no request can turn an array into millions of records.
constexpr size_t kMaxTasksApart = 1000;

// Gathers outcomes, with the tasks of an array that fared alike in one.
class Outcomes {
 public:
  void Add(JobId id, const IndexSet& tasks, std::optional<uint32_t> het_offset,
           const Status& status) {
    const std::optional<Error> error =
        status.ok() ? std::nullopt : std::optional(status.refusal().error());
    const auto [known, is_new] = positions_.try_emplace({id, het_offset, error}, tasks_.size());
    if (is_new) {
      v1::JobOutcomes::Outcome& outcome = *message_.add_outcomes();
      outcome.mutable_job()->set_id(Raw(id));
      if (het_offset) outcome.mutable_job()->set_het_offset(*het_offset);
      if (error) *outcome.mutable_refusal() = ToWire(status.refusal());
      tasks_.emplace_back();
    }
    tasks_[known->second].Add(tasks);
  }

  v1::JobOutcomes Take() && {
    for (int i = 0; i < message_.outcomes_size(); ++i)
      message_.mutable_outcomes(i)->mutable_job()->set_tasks(tasks_[i].ToString());
    return std::move(message_);
  }

 private:
  v1::JobOutcomes message_;
  std::vector<IndexSet> tasks_;
  std::map<std::tuple<JobId, std::optional<uint32_t>, std::optional<Error>>, size_t> positions_;
};

void Apply(State& state, Job& job, const IndexSet& tasks, const Action& action) {
  if (tasks == job.tasks || !job.IsPending()) return action.apply(job);
  if (action.tasks_apart && tasks.size() <= kMaxTasksApart) {
    for (const uint32_t task : tasks.ToVector()) action.apply(SplitTask(state, job, task));
  } else {
    action.apply(SplitTasks(state, job, tasks));
  }
  Reconsider(state, job);
}

std::vector<JobId> JobOrComponents(const State& state, const JobFilter::Reference& reference) {
  const Job* job = reference.tasks ? nullptr : state.FindJob(reference.id);
  if (job == nullptr) return {};
  if (!job->status.has_het() || LeaderOf(*job) != job->id)
    return reference.het_offset ? std::vector<JobId>{} : std::vector{job->id};
  std::vector<JobId> components = ComponentsOf(state, *job);
  if (const std::optional<uint32_t> offset = reference.het_offset)
    std::erase_if(components, [&](JobId id) { return Raw(id) - Raw(job->id) != *offset; });
  return components;
}

}  // namespace

std::vector<JobId> RecordsOf(const State& state, const JobFilter::Reference& reference) {
  const auto found = state.arrays.find(reference.id);
  if (found == state.arrays.end() || reference.het_offset) return JobOrComponents(state, reference);
  const Array& array = found->second;
  std::vector<JobId> records;
  for (const JobId id : array.ranges) {
    if (!reference.tasks || !state.jobs.at(id).tasks.Intersection(*reference.tasks).empty())
      records.push_back(id);
  }
  const IndexSet::Range all{0, UINT32_MAX};
  for (const IndexSet::Range& range :
       reference.tasks ? reference.tasks->ranges() : std::span(&all, 1)) {
    for (auto single = array.singles.lower_bound(range.first);
         single != array.singles.end() && single->first <= range.last; ++single) {
      records.push_back(single->second);
    }
  }
  std::ranges::sort(records);
  return records;
}

Result<v1::JobOutcomes> ActOnJobs(State& state, const Caller& caller, const v1::JobFilter& message,
                                  const Action& action) {
  if (message.ByteSizeLong() == 0)
    return Refusal(Error::kInvalidJobId).Hint("the request names no job");
  ASSIGN_OR_RETURN(const JobFilter filter, JobFilter::Create(message));
  Outcomes outcomes;
  // `among_others`: the job was not named by itself, so it is no mistake that it has ended.
  const auto act = [&](Job& job, const JobFilter::Reference& named, bool among_others) {
    if (!filter.Matches(*job.spec, job.status) || !filter.MatchesState(ShownState(job.status)))
      return;
    const IndexSet tasks = named.tasks ? job.tasks.Intersection(*named.tasks) : job.tasks;
    const bool apart = job.status.has_het() && (named.het_offset || named.id != LeaderOf(job));
    Status status = caller.MayActOn(job) ? action.check(job) : Refusal(action.foreign);
    if (status.ok() && apart && job.IsPending() && !action.takes_waiting_components)
      status = Refusal(Error::kHetComponent).Hint("name the whole of it, as {}", LeaderOf(job));
    if (!status.ok() && among_others && job.HasEnded() && caller.MayActOn(job)) return;
    outcomes.Add(job.status.has_het() ? named.id : job.SubmissionId(), tasks, named.het_offset,
                 status);
    if (status.ok()) Apply(state, job, tasks, action);
  };

  for (const JobFilter::Reference& reference : filter.references()) {
    const std::vector<JobId> records = RecordsOf(state, reference);
    if (records.empty())
      outcomes.Add(reference.id, reference.tasks.value_or(IndexSet{}), reference.het_offset,
                   Refusal(Error::kInvalidJobId));
    const bool some_go_on =
        std::ranges::any_of(records, [&](JobId id) { return !state.jobs.at(id).HasEnded(); });
    for (const JobId id : records)
      act(state.jobs.at(id), reference, some_go_on && records.size() > 1);
  }
  if (filter.references().empty()) {
    const bool is_private = state.settings().private_data.Has("jobs");
    for (auto& [id, job] : state.jobs) {
      if (!job.IsDone() && (!is_private || caller.MayActOn(job))) act(job, {LeaderOf(job)}, true);
    }
  }
  return std::move(outcomes).Take();
}

}  // namespace sluice::core
