#include "cli/format/job_row.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

constexpr size_t kDefaultTaskTextLimit = 64;

IndexSet TasksIn(std::string_view text) {
  return IndexSet::Parse(text, UINT32_MAX).value_or(IndexSet{});
}

}  // namespace

JobRow::JobRow(const v1::Job& record, const Display& shared)
    : job(&record),
      display(&shared),
      tasks(record.status().array().task_ids()),
      partition(record.status().partition()) {
  if (status().array().has_task_id()) task = status().array().task_id();
}

void KeepWantedTasks(JobRow& row, std::span<const std::pair<uint32_t, std::string>> wanted) {
  if (row.tasks.empty()) return;
  std::vector<std::string_view> lists;
  for (const auto& [id, tasks] : wanted) {
    if (id != row.array_id()) continue;
    if (tasks.empty()) return;
    lists.push_back(tasks);
  }
  const IndexSet kept = TasksIn(row.tasks).Intersection(TasksIn(Join(lists)));
  if (kept.empty()) return;
  row.tasks = kept.size() > 1 ? kept.ToString() : "";
  if (kept.size() == 1) row.task = kept.first();
}

void AppendEachTask(const JobRow& row, std::vector<JobRow>& rows) {
  if (row.tasks.empty()) return rows.push_back(row);
  JobRow single = row;
  single.tasks.clear();
  for (const uint32_t task : TasksIn(row.tasks).ToVector()) {
    single.task = task;
    rows.push_back(single);
  }
}

std::string TaskText(const JobRow& row, size_t limit) {
  if (row.task) return std::to_string(*row.task);
  std::string text = row.tasks.size() < limit ? row.tasks : row.tasks.substr(0, limit - 4) + "...";
  const uint32_t throttle = row.status().array().throttle();
  return throttle == 0 ? text : fmt::format("{}%{}", text, throttle);
}

size_t TaskTextLimit() {
  static const size_t limit = [] {
    const size_t given =
        ParseNumber<size_t>(Variable("SLURM_BITSTR_LEN")).value_or(kDefaultTaskTextLimit);
    return given == 0 ? SIZE_MAX : std::max<size_t>(given, 4);
  }();
  return limit;
}

std::string DisplayId(const JobRow& row, size_t limit) {
  std::string id = std::to_string(row.array_id());
  if (row.status().has_het()) {
    id = fmt::format("{}+{}", row.status().het().job_id(), row.status().het().offset());
  } else if (row.task) {
    id += '_' + TaskText(row);
  } else if (!row.tasks.empty()) {
    id += "_[" + TaskText(row, limit) + ']';
  }
  return row.step ? id + '.' + row.step->id() : id;
}

std::string HetIdSet(const v1::JobStatus& status) {
  if (!status.has_het()) return "";
  return fmt::format("{}-{}", status.het().job_id(),
                     status.het().job_id() + status.het().size() - 1);
}

std::string DistributionName(const v1::Step& step) {
  const std::string& text = step.distribution();
  const std::string method = ToLower(text.substr(0, text.find_first_of("=:,")));
  if (!ListContains("block,cyclic,plane,arbitrary", method))
    return text.empty() ? "Unknown" : "Block";
  return ToUpper(method.substr(0, 1)) + method.substr(1);
}

uint32_t StepLimit(const v1::Step& step) {
  return step.time_limit() == 0 ? kUnlimited : step.time_limit();
}

int64_t TotalRss(const v1::Step& step) {
  return std::max(step.usage().total_rss_bytes(), step.usage().max_rss_bytes());
}

int64_t RunTime(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  const int64_t start = row.step ? row.step->start_time() : status.start_time();
  const v1::JobState state = row.step ? row.step->state() : status.state();
  if (start == 0 || state == v1::JOB_PENDING) return 0;
  int64_t until = row.display->now;
  if (IsFinal(state)) {
    until = row.step ? row.step->end_time() : status.end_time();
  } else if (status.state() == v1::JOB_SUSPENDED) {
    until = status.suspend_time();
  }
  // The job's suspensions may have come before a later step began.
  const bool was_suspended =
      !row.step || row.step->id() == "batch" || start <= status.suspend_time();
  return std::max<int64_t>(until - start - (was_suspended ? status.seconds_suspended() : 0), 0);
}

int64_t EligibleTime(const JobRow& row) {
  const int64_t begin = row.spec().begin_time();
  if (row.status().eligible_time() != 0) return row.status().eligible_time();
  return row.status().state() == v1::JOB_PENDING && begin > row.display->now ? begin : 0;
}

int64_t StartTime(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  if (row.step) return row.step->start_time();
  if (status.state() != v1::JOB_PENDING) {
    return status.start_time() != 0 ? status.start_time() : status.end_time();
  }
  if (const int64_t expected = row.job->outlook().expected_start()) return expected;
  return EligibleTime(row) > row.display->now ? EligibleTime(row) : 0;
}

int64_t EndTime(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  if (status.state() != v1::JOB_PENDING) return status.end_time();
  const int64_t start = StartTime(row);
  return start == 0 || status.time_limit() == kUnlimited
             ? 0
             : start + 60 * int64_t{status.time_limit()};
}

std::string_view ReasonOf(const v1::JobStatus& status) {
  return status.reason().empty() ? std::string_view("None") : status.reason();
}

std::string QosOf(const v1::JobSpec& spec) { return Or(spec.qos(), "normal"); }

bool MayRequeue(const JobRow& row) {
  if (!HasScript(row.spec())) return false;
  return row.spec().has_requeue() ? row.spec().requeue() : row.display->requeue_by_default;
}

Mebibytes MinMemory(const v1::JobStatus& status) {
  return status.has_memory_per_cpu() ? status.memory_per_cpu() : status.memory_per_node();
}

std::string OverSubscribeText(const v1::JobStatus& status) {
  return status.sharing() == v1::JobSpec::SHARING_OVERSUBSCRIBE ? "YES" : "NO";
}

std::string ExclusiveText(const v1::JobStatus& status) {
  if (status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE) return "NODE";
  return status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE_USER ? "USER" : "NO";
}

std::string ExitText(const v1::ExitStatus& exit) {
  return fmt::format("{}:{}", exit.code(), exit.signal());
}

std::string TresPerTask(const v1::JobSpec& spec) {
  if (!spec.has_cpus_per_task()) return spec.tres_per_task();
  return fmt::format("cpu={}{}{}", spec.cpus_per_task(), spec.tres_per_task().empty() ? "" : ",",
                     spec.tres_per_task());
}

std::string TidyHostlist(const std::string& hostlist) {
  auto names = ExpandHostlist(hostlist);
  if (!names.ok()) return hostlist;
  std::ranges::sort(*names, HostLess);
  names->erase(std::unique(names->begin(), names->end()), names->end());
  return FoldHostlist(*names);
}

std::string PerGpu(int64_t amount) { return amount == 0 ? "" : fmt::format("gres/gpu:{}", amount); }

std::string CountOrAny(uint32_t count) { return count == 0 ? "*" : std::to_string(count); }

std::string ShowTres(const TresList& list, UnitStyle units, bool by_name) {
  std::vector<const v1::Tres*> entries;
  for (const v1::Tres& tres : list) entries.push_back(&tres);
  if (by_name) std::ranges::sort(entries, {}, &v1::Tres::name);
  std::string text;
  for (const v1::Tres* tres : entries) {
    if (!text.empty()) text += ',';
    text += tres->name() + '=';
    text += tres->name() == "mem"
                ? ShowAmount(static_cast<double>(tres->count()), Unit::kMebi, units)
                : std::to_string(tres->count());
  }
  return text;
}

int64_t TresCount(const TresList& list, std::string_view name) {
  const auto found =
      std::ranges::find_if(list, [name](const v1::Tres& tres) { return tres.name() == name; });
  return found == list.end() ? 0 : found->count();
}

std::string ShowGres(const v1::GresShare& share, bool with_devices) {
  const std::string text = fmt::format("{}{}{}:{}", share.name(), share.type().empty() ? "" : ":",
                                       share.type(), share.count());
  if (!with_devices) return text;
  IndexSet devices;
  for (const uint32_t device : share.devices()) devices.Add(device);
  return fmt::format("{}(IDX:{})", text, Or(devices.ToString(), "N/A"));
}

}  // namespace sluice::cli
