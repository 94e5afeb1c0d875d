#include "ctld/core/dependency.h"

#include "common/base/strings.h"

namespace sluice::core {
namespace {

using records::Condition;
using Verdict = Condition::Verdict;

constexpr std::pair<std::string_view, Condition::Kind> kKinds[] = {
    {"after", Condition::AFTER},
    {"afterany", Condition::AFTER_ANY},
    {"afterok", Condition::AFTER_OK},
    {"afternotok", Condition::AFTER_NOT_OK},
    {"aftercorr", Condition::AFTER_CORR},
    {"singleton", Condition::SINGLETON},
    // There are no burst buffers to wait for.
    {"afterburstbuffer", Condition::AFTER_ANY},
};

// "12", "12_3" or "12_*", with "+MINUTES" after it.
std::optional<Condition> ParseTarget(Condition::Kind kind, std::string_view text) {
  const auto [reference, delay] = SplitOnce(text.substr(0, text.find('(')), '+');
  const auto [job, task] = SplitOnce(reference, '_');
  const std::optional<uint32_t> id = ParseNumber<uint32_t>(job);
  const std::optional<uint32_t> minutes = delay ? ParseNumber<uint32_t>(*delay) : 0;
  if (!id || !minutes) return std::nullopt;
  Condition condition;
  condition.set_kind(kind);
  condition.set_job_id(*id);
  if (kind == Condition::AFTER) condition.set_delay_minutes(*minutes);
  if (task && *task != "*") {
    const std::optional<uint32_t> index = ParseNumber<uint32_t>(*task);
    if (!index) return std::nullopt;
    condition.set_task_id(*index);
  }
  return condition;
}

Result<std::vector<Condition>> Parse(std::string_view text) {
  constexpr size_t kMaxSize = 1 << 20;
  if (text.size() > kMaxSize)
    return Refusal(Error::kInvalidDependency).Hint("it is longer than {} bytes", kMaxSize);
  const auto problem = [](std::string_view item) {
    return Refusal(Error::kInvalidDependency)
        .Hint(
            "\"{}\" should read TYPE:JOB[:JOB...] or singleton; the types are after, afterany, "
            "afterok, afternotok and aftercorr",
            item);
  };
  const bool any = text.find('?') != std::string_view::npos;
  if (any && text.find(',') != std::string_view::npos) {
    return Refusal(Error::kInvalidDependency)
        .Hint("use either \",\" or \"?\" between the parts, not both");
  }
  std::vector<Condition> conditions;
  if (text == "0") return conditions;
  for (const std::string_view item : SplitList(text, any ? '?' : ',')) {
    std::vector<std::string_view> words = Split(item, ':');
    const std::string name = ToLower(words[0].substr(0, words[0].find('(')));
    const auto* kind = std::ranges::find(kKinds, name, [](const auto& row) { return row.first; });
    const bool bare = kind == std::end(kKinds);
    if (!bare) words.erase(words.begin());
    if (!bare && kind->second == Condition::SINGLETON && words.empty()) {
      conditions.emplace_back().set_kind(Condition::SINGLETON);
      continue;
    }
    if (words.empty() || (!bare && kind->second == Condition::SINGLETON)) return problem(item);
    for (const std::string_view word : words) {
      std::optional<Condition> condition =
          ParseTarget(bare ? Condition::AFTER_ANY : kind->second, word);
      if (!condition) return problem(item);
      conditions.push_back(std::move(*condition));
    }
  }
  return conditions;
}

std::string Describe(const records::JobNotes& notes) {
  if (VerdictOf(notes) == Condition::FULFILLED) return "";
  std::vector<std::string> parts;
  for (const Condition& condition : notes.conditions()) {
    if (condition.verdict() == Condition::FULFILLED) continue;
    std::string text(std::ranges::find(kKinds, condition.kind(), [](const auto& row) {
                       return row.second;
                     })->first);
    if (condition.kind() != Condition::SINGLETON) text += fmt::format(":{}", condition.job_id());
    if (condition.has_task_id()) text += fmt::format("_{}", condition.task_id());
    if (condition.whole_array()) text += "_*";
    if (condition.delay_minutes() > 0) text += fmt::format("+{}", condition.delay_minutes());
    parts.push_back(text +
                    (condition.verdict() == Condition::FAILED ? "(failed)" : "(unfulfilled)"));
  }
  return Join(parts, notes.any_condition() ? "?" : ",");
}

// How far the job, the task or the whole array that a condition names has come.
struct Progress {
  std::optional<Time> started;
  bool done = false;
  bool succeeded = false;
};

Progress ProgressOf(const Job& job) {
  const int64_t start = job.status.start_time();
  return {job.IsPending() ? std::nullopt
                          : std::optional(FromUnix(start != 0 ? start : job.status.end_time())),
          job.IsDone(), job.status.state() == v1::JOB_COMPLETED};
}

std::optional<Progress> ProgressOf(const Fate& fate, std::optional<uint32_t> task) {
  if (!task) return Progress{fate.start, true, fate.failed.empty()};
  if (!fate.succeeded.Contains(*task) && !fate.failed.Contains(*task)) return std::nullopt;
  return Progress{fate.start, true, fate.succeeded.Contains(*task)};
}

// Nothing if the array has no such task.
std::optional<Progress> ProgressOf(const State& state, const Array& array,
                                   std::optional<uint32_t> task) {
  if (!task) {
    if (array.IsDone()) return ProgressOf(array.fate, task);
    return Progress{.started = array.pending.empty() ? std::optional(state.now) : std::nullopt};
  }
  if (const auto single = array.singles.find(*task); single != array.singles.end()) {
    return ProgressOf(state.jobs.at(single->second));
  }
  for (const JobId id : array.ranges) {
    if (const Job& job = state.jobs.at(id); job.tasks.Contains(*task)) return ProgressOf(job);
  }
  return ProgressOf(array.fate, task);
}

std::optional<Progress> ProgressOf(const State& state, const Condition& condition,
                                   const JobRecord& waiter) {
  const JobId id{condition.job_id()};
  std::optional<uint32_t> task;
  if (condition.has_task_id()) task = condition.task_id();
  const bool corresponds =
      !task && condition.kind() == Condition::AFTER_CORR && waiter.status.array().has_task_id();
  const auto of = [&](const auto& look) {
    // A task without a counterpart waits for the whole array.
    std::optional<Progress> own =
        corresponds ? look(waiter.status.array().task_id()) : std::nullopt;
    return own ? own : look(task);
  };
  if (const auto array = state.arrays.find(id); array != state.arrays.end()) {
    return of(
        [&](std::optional<uint32_t> index) { return ProgressOf(state, array->second, index); });
  }
  if (const Job* job = state.FindJob(id))
    return task ? std::nullopt : std::optional(ProgressOf(*job));
  const auto past = state.precedents.find(id);
  if (past == state.precedents.end() || !past->second) return std::nullopt;
  if (!past->second->is_array) return task ? std::nullopt : ProgressOf(*past->second, task);
  return of([&](std::optional<uint32_t> index) { return ProgressOf(*past->second, index); });
}

Verdict Decide(Condition& condition, const Progress& progress, Time now) {
  if (condition.kind() == Condition::AFTER) {
    if (progress.started && condition.due_time() == 0) {
      condition.set_due_time(ToUnix(*progress.started + Minutes{condition.delay_minutes()}));
    }
    return condition.due_time() != 0 && FromUnix(condition.due_time()) <= now
               ? Condition::FULFILLED
               : Condition::UNFULFILLED;
  }
  if (!progress.done) return Condition::UNFULFILLED;
  const bool wanted = condition.kind() == Condition::AFTER_ANY ||
                      progress.succeeded == (condition.kind() != Condition::AFTER_NOT_OK);
  return wanted ? Condition::FULFILLED : Condition::FAILED;
}

bool IsSingleton(const JobRecord& job) {
  return std::ranges::count(job.notes.conditions(), Condition::SINGLETON, &Condition::kind) > 0;
}

// The namesake that must end first: the nearest earlier one, or one that has already started.
const Job* SingletonBlocker(const State& state, const Job& job) {
  const std::set<JobId>& namesakes = NamesakesOf(state, job);
  const auto own = namesakes.find(job.id);
  if (own != namesakes.begin()) return state.FindJob(*std::prev(own));
  const auto started =
      std::ranges::find_if(namesakes, [&](JobId id) { return !state.jobs.at(id).IsPending(); });
  return started == namesakes.end() ? nullptr : state.FindJob(*started);
}

std::vector<const Job*> PendingRecords(const State& state, JobId id) {
  std::vector<const Job*> records;
  if (const auto array = state.arrays.find(id); array != state.arrays.end()) {
    for (const JobId member : array->second.pending) records.push_back(state.FindJob(member));
  } else if (const Job* job = state.FindJob(id); job != nullptr && job->IsPending()) {
    records.push_back(job);
  }
  return records;
}

// Whether the job `from` waits, through any number of others, for the job `to`.
bool WaitsFor(const State& state, JobId from, JobId to) {
  std::vector<JobId> stack{from};
  std::set<JobId> seen{from};
  while (!stack.empty()) {
    const JobId id = stack.back();
    stack.pop_back();
    for (const Job* job : PendingRecords(state, id)) {
      for (const Condition& condition : job->notes.conditions()) {
        const JobId next{condition.job_id()};
        if (condition.verdict() != Condition::UNFULFILLED) continue;
        if (next == to) return true;
        if (seen.insert(next).second) stack.push_back(next);
      }
    }
  }
  return false;
}

const Fate* ArrayFate(const State& state, JobId id) {
  if (const auto array = state.arrays.find(id); array != state.arrays.end())
    return &array->second.fate;
  const auto past = state.precedents.find(id);
  return past != state.precedents.end() && past->second && past->second->is_array ? &*past->second
                                                                                  : nullptr;
}

// Even an empty string costs memory once it is set.
void Show(JobRecord& job) {
  if (std::string text = Describe(job.notes); text != job.status.dependency())
    job.status.set_dependency(std::move(text));
}

}  // namespace

std::vector<JobId> MissingPrecedents(const State& state, std::string_view dependency) {
  std::vector<JobId> missing;
  const Result<std::vector<Condition>> conditions = Parse(dependency);
  if (!conditions.ok()) return missing;
  for (const Condition& condition : *conditions) {
    const JobId id{condition.job_id()};
    if (condition.kind() != Condition::SINGLETON && !state.jobs.contains(id) &&
        !state.arrays.contains(id) && !state.precedents.contains(id)) {
      missing.push_back(id);
    }
  }
  return missing;
}

Status SetDependency(const State& state, std::string_view text, JobRecord& job) {
  ASSIGN_OR_RETURN(std::vector<Condition> conditions, Parse(text));
  for (Condition& condition : conditions) {
    if (condition.kind() == Condition::SINGLETON) continue;
    const JobId other{condition.job_id()};
    if (other == job.id || (other == job.SubmissionId() && !condition.has_task_id())) {
      return Refusal(Error::kInvalidDependency).Hint("a job cannot wait for itself");
    }
    if (!ProgressOf(state, condition, job)) {
      return Refusal(Error::kInvalidDependency)
          .Hint("there is no job {}{}", other,
                condition.has_task_id() ? fmt::format("_{}", condition.task_id()) : "");
    }
    // Nothing can wait for a job that is only now being submitted.
    if (state.jobs.contains(job.id) && WaitsFor(state, other, job.SubmissionId())) {
      return Refusal(Error::kCircularDependency).Hint("job {} already waits for this one", other);
    }
    condition.set_whole_array(!condition.has_task_id() && ArrayFate(state, other) != nullptr);
  }
  job.notes.mutable_conditions()->Assign(conditions.begin(), conditions.end());
  job.notes.set_any_condition(text.find('?') != std::string_view::npos);
  job.notes.clear_invalid_dependency_mailed();
  Show(job);
  return {};
}

Verdict VerdictOf(const records::JobNotes& notes) {
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(notes.conditions(), verdict, &Condition::verdict);
  };
  const Verdict decisive = notes.any_condition() ? Condition::FULFILLED : Condition::FAILED;
  if (count(decisive) > 0) return decisive;
  if (count(Condition::UNFULFILLED) > 0) return Condition::UNFULFILLED;
  return count(Condition::FAILED) > 0 ? Condition::FAILED : Condition::FULFILLED;
}

void Judge(State& state, Job& job) {
  for (Condition& condition : *job.notes.mutable_conditions()) {
    if (condition.verdict() != Condition::UNFULFILLED) continue;
    JobId awaited{condition.job_id()};
    const int64_t due = condition.due_time();
    if (condition.kind() == Condition::SINGLETON) {
      const Job* blocker = SingletonBlocker(state, job);
      if (blocker == nullptr) condition.set_verdict(Condition::FULFILLED);
      if (blocker != nullptr) awaited = blocker->id;
    } else {
      // The other job is unknown only if it left the queue after its start was noted.
      const Progress progress = ProgressOf(state, condition, job).value_or(Progress{});
      condition.set_verdict(Decide(condition, progress, state.now));
    }
    if (condition.verdict() != Condition::UNFULFILLED || condition.due_time() != due) {
      state.Touch(job);
    } else if (due == 0) {
      state.dependents[awaited].insert(job.id);
    }
  }
  Show(job);
}

IndexSet TasksToJudgeApart(const State& state, const Job& job) {
  IndexSet tasks;
  if (!job.status.array().has_task_ids()) return tasks;
  for (const Condition& condition : job.notes.conditions()) {
    if (condition.kind() != Condition::AFTER_CORR || condition.verdict() != Condition::UNFULFILLED)
      continue;
    if (const Fate* fate = ArrayFate(state, JobId{condition.job_id()})) {
      tasks.Add(job.tasks.Intersection(fate->succeeded));
      tasks.Add(job.tasks.Intersection(fate->failed));
    }
  }
  return tasks;
}

void WakeDependents(State& state, const JobRecord& job) {
  for (const JobId id : {job.id, job.SubmissionId()}) {
    if (auto waiting = state.dependents.extract(id)) state.to_reconsider.merge(waiting.mapped());
  }
}

void AddNamesake(State& state, const JobRecord& job) {
  const uid_t uid = job.spec->uid();
  if (const auto names = state.namesakes.find(uid); names != state.namesakes.end()) {
    names->second[std::string(job.spec->name())].insert(job.id);
  } else if (IsSingleton(job)) {
    auto& by_name = state.namesakes[uid];
    for (const auto& [id, other] : state.jobs) {
      if (!other.IsDone() && other.spec->uid() == uid)
        by_name[std::string(other.spec->name())].insert(id);
    }
  }
}

void RemoveNamesake(State& state, const JobRecord& job) {
  const auto names = state.namesakes.find(job.spec->uid());
  if (names == state.namesakes.end()) return;
  const auto namesakes = names->second.find(job.spec->name());
  namesakes->second.erase(job.id);
  if (namesakes->second.empty()) names->second.erase(namesakes);
}

const std::set<JobId>& NamesakesOf(const State& state, const JobRecord& singleton) {
  return state.namesakes.at(singleton.spec->uid()).at(std::string(singleton.spec->name()));
}

}  // namespace sluice::core
