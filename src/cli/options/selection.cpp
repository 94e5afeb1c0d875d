#include "cli/options/selection.h"

#include <algorithm>

#include "common/base/users.h"
#include "common/job/job_state.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kAbsentStates =
    "CF,CONFIGURING,EXPEDITING,LAUNCH_FAILED,POWER_UP_NODE,RD,RESV_DEL_HOLD,RECONFIG_FAIL,RF,"
    "REQUEUE_FED,RH,REQUEUE_HOLD,RS,RESIZING,RV,REVOKED,SE,SPECIAL_EXIT,SI,SIGNALING,SO,STAGE_OUT,"
    "ST,STOPPED,UPDATE_DB";

bool Covers(const v1::JobRef& ref, const v1::Job& job) {
  const v1::ArrayStatus& array = job.status().array();
  const v1::HetStatus& het = job.status().het();
  if (ref.has_het_offset()) return ref.id() == het.job_id() && ref.het_offset() == het.offset();
  if (ref.tasks().empty()) {
    return ref.id() == job.id() || ref.id() == array.job_id() || ref.id() == het.job_id();
  }
  if (ref.id() != array.job_id()) return false;
  const IndexSet tasks = IndexSet::Parse(ref.tasks()).value_or(IndexSet{});
  if (array.has_task_id()) return tasks.Contains(array.task_id());
  return !tasks.Intersection(IndexSet::Parse(array.task_ids()).value_or(IndexSet{})).empty();
}

}  // namespace

std::optional<JobName> ParseJobName(std::string_view text) {
  const auto [job, step] = SplitOnce(text, '.');
  const auto [whole, component] = SplitOnce(job, '+');
  const auto [number, tasks] = SplitOnce(whole, '_');
  const auto id = ParseNumber<uint32_t>(number);
  if (!id || *id == 0) return std::nullopt;
  if (step && !ParseNumber<uint32_t>(*step) && !ListContains("batch,extern,interactive", *step)) {
    return std::nullopt;
  }
  JobName name{.step = std::string(step.value_or(""))};
  name.ref.set_id(*id);
  if (component) {
    const auto offset = ParseNumber<uint32_t>(*component);
    if (!offset || tasks) return std::nullopt;
    name.ref.set_het_offset(*offset);
  }
  if (tasks && *tasks != "*") {
    // An id copied from squeue may have the throttle in it.
    std::string list(SplitOnce(*tasks, '%').first);
    if (list.size() < tasks->size() && tasks->ends_with(']')) list += ']';
    const auto set = IndexSet::Parse(list);
    if (!set || set->empty()) return std::nullopt;
    name.ref.set_tasks(set->ToString());
  }
  return name;
}

v1::JobRef RefToOnly(const v1::Job& job) {
  const v1::JobStatus& status = job.status();
  v1::JobRef ref;
  ref.set_id(job.id());
  if (status.has_het()) {
    ref.set_id(status.het().job_id());
    ref.set_het_offset(status.het().offset());
  } else if (status.array().has_task_id()) {
    ref.set_id(status.array().job_id());
    ref.set_tasks(std::to_string(status.array().task_id()));
  }
  return ref;
}

std::string ShowJobRef(const v1::JobRef& ref) {
  if (ref.has_het_offset()) return fmt::format("{}+{}", ref.id(), ref.het_offset());
  if (ref.tasks().empty()) return std::to_string(ref.id());
  if (ParseNumber<uint32_t>(ref.tasks())) return fmt::format("{}_{}", ref.id(), ref.tasks());
  return fmt::format("{}_[{}]", ref.id(), ref.tasks());
}

std::vector<std::string_view> SplitJobList(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_brackets = false;
  size_t start = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    const char c = i < list.size() ? list[i] : ',';
    in_brackets = i < list.size() && (c == '[' || (in_brackets && c != ']'));
    if (in_brackets || (c != ',' && c != ' ' && c != '\n')) continue;
    if (i > start) items.push_back(list.substr(start, i - start));
    start = i + 1;
  }
  return items;
}

Verdict ParseJobNames(std::string_view list, std::vector<JobName>& names) {
  for (const std::string_view item : SplitJobList(list)) {
    const auto name = ParseJobName(item);
    if (!name) return Verdict::Error("Invalid job id: {}", item);
    names.push_back(*name);
  }
  return {};
}

Verdict ParseJobOption(const std::optional<std::string>& list,
                       std::span<const std::string> operands, std::vector<JobName>& names) {
  if (const size_t allowed = list ? 1 : 0; operands.size() > allowed) {
    return Verdict::Error("Unrecognized option: {}", operands[allowed]);
  }
  return ParseJobNames(list.value_or("") + ',' + Join(operands), names);
}

std::vector<std::pair<uint32_t, std::string>> WantedTasks(const v1::JobFilter& filter) {
  std::vector<std::pair<uint32_t, std::string>> wanted;
  for (const v1::JobRef& ref : filter.jobs()) wanted.emplace_back(ref.id(), ref.tasks());
  return wanted;
}

bool NamesJob(const std::vector<JobName>& names, const v1::Job& job, std::string_view step) {
  return std::ranges::any_of(names, [&](const JobName& name) {
    return (name.step.empty() || name.step == step) && Covers(name.ref, job);
  });
}

std::optional<uint32_t> ParseUser(std::string_view name_or_uid) {
  if (const auto user = FindUser(name_or_uid)) return user->uid;
  return ParseNumber<uint32_t>(name_or_uid);
}

void AddUsers(std::string_view list, v1::JobFilter& filter) {
  for (const std::string_view user : SplitList(list)) {
    const auto uid = ParseUser(user);
    if (!uid) Verdict::Error("Invalid user: {}", user).Report();
    filter.add_uids(uid.value_or(kNoUser));
  }
}

std::optional<v1::JobState> ParseStateInFilter(std::string_view text, bool in_history) {
  if (!ListContains(kAbsentStates, ToUpper(text))) return ParseJobState(text);
  return in_history ? v1::JOB_COMPLETING : v1::JOB_REQUEUED;
}

}  // namespace sluice::cli
