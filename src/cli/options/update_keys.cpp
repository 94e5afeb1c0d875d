#include "cli/options/update_keys.h"

#include <filesystem>

#include "cli/options/job_values.h"
#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;
using NodeUpdate = v1::UpdateNodesRequest;

// A key's `apply` says whether the value was well formed.
template <typename Target>
struct Key {
  Keyword keyword;
  bool (*apply)(Target&, std::string_view value);
};

Spec& Changes(JobUpdate& update) { return *update.request.mutable_changes(); }
NodeUpdate& Changes(NodeUpdate& update) { return update; }

template <auto kField, typename Target>
bool Text(Target& update, std::string_view value) {
  *(Changes(update).*kField)() = value;
  return true;
}

// Gives the setter what the parser makes of the value.
template <auto kSetter, auto kParse, typename Target>
bool Value(Target& update, std::string_view value) {
  const auto parsed = kParse(value);
  if (parsed) (Changes(update).*kSetter)(*parsed);
  return parsed.has_value();
}

template <bool (*kSetter)(Spec&, std::string_view)>
bool Parsed(JobUpdate& update, std::string_view value) {
  return kSetter(Changes(update), value);
}

// "MIN[-MAX]", where only the least counts.
std::optional<uint32_t> ParseLeast(std::string_view text) {
  const auto count = ParseQuantity(SplitOnce(text, '-').first);
  return count == 0U ? std::nullopt : count;
}

std::optional<int64_t> ParseMoment(std::string_view text) {
  const auto time = ParseTime(text, WallClock());
  if (time.ok()) return ToUnix(*time);
  Verdict::Failed("", time.refusal()).Report();
  return std::nullopt;
}

std::optional<int32_t> ParseNice(std::string_view text) {
  return text.empty() ? 100 : ParseNumber<int32_t>(text.substr(text.starts_with('+') ? 1 : 0));
}

std::optional<Spec::Sharing> ParseSharing(std::string_view text) {
  const auto shares = ParseYesNo(text);
  if (!shares) return std::nullopt;
  return *shares ? Spec::SHARING_OVERSUBSCRIBE : Spec::SHARING_EXCLUSIVE;
}

bool TimeLimit(JobUpdate& update, std::string_view value) {
  const int sign = value.starts_with('+') ? 1 : value.starts_with('-') ? -1 : 0;
  const auto minutes = ParseMinutes(value.substr(sign == 0 ? 0 : 1));
  if (!minutes || (sign != 0 && *minutes == kUnlimited)) return false;
  if (sign == 0) Changes(update).set_time_limit(*minutes);
  if (sign != 0) update.request.set_time_limit_change(sign * static_cast<int32_t>(*minutes));
  return true;
}

bool EndTime(JobUpdate& update, std::string_view value) {
  const auto time = ParseMoment(value);
  if (time) update.request.set_end_time(*time);
  return time.has_value();
}

bool Throttle(JobUpdate& update, std::string_view value) {
  const auto most = ParseQuantity(value);
  if (most) update.request.set_array_throttle(*most);
  return most.has_value();
}

bool AdminComment(JobUpdate& update, std::string_view value) {
  update.request.set_admin_comment(std::string(value));
  return true;
}

bool SiteFactor(JobUpdate& update, std::string_view value) {
  const auto factor = value.empty() ? std::nullopt : ParseNice(value);
  if (factor) update.request.set_site_factor(*factor);
  return factor.has_value();
}

bool ResetAccrueTime(JobUpdate& update, std::string_view value) {
  update.request.set_reset_accrue_time(true);
  return value.empty();
}

bool MailType(JobUpdate& update, std::string_view value) {
  Changes(update).clear_mail_events();
  return AddMailEvents(Changes(update), value);
}

bool Gres(JobUpdate& update, std::string_view value) {
  Changes(update).set_tres_per_node(GresAsTres(value));
  return true;
}

bool WorkDir(JobUpdate& update, std::string_view value) {
  std::error_code error;
  Changes(update).set_work_dir(std::filesystem::absolute(value, error));
  return !error;
}

template <std::string JobUpdate::*kMember>
bool Selects(JobUpdate& update, std::string_view value) {
  update.*kMember = value;
  return !value.empty();
}

constexpr Key<JobUpdate> kJobKeys[] = {
    {{"JobId", 3}, Selects<&JobUpdate::ids>},
    {{"UserId", 3}, Selects<&JobUpdate::user>},
    {{"Account", 1}, Text<&Spec::mutable_account>},
    {{"AdminComment", 6}, AdminComment},
    {{"ArrayTaskThrottle", 10}, Throttle},
    {{"Comment", 3}, Text<&Spec::mutable_comment>},
    {{"Contiguous", 3}, Value<&Spec::set_contiguous, ParseYesNo>},
    {{"CPUsPerTask", 6}, Value<&Spec::set_cpus_per_task, ParseLeast>},
    {{"Deadline", 3}, Value<&Spec::set_deadline, ParseMoment>},
    {{"Dependency", 1}, Text<&Spec::mutable_dependency>},
    {{"EligibleTime", 2}, Value<&Spec::set_begin_time, ParseMoment>},
    {{"EndTime", 2}, EndTime},
    {{"ExcNodeList", 3}, Text<&Spec::mutable_excluded_nodes>},
    {{"Extra", 3}, Text<&Spec::mutable_extra>},
    {{"Features", 1}, Text<&Spec::mutable_constraint>},
    {{"Gres", 2}, Gres},
    {{"JobName", 4}, Text<&Spec::mutable_name>},
    {{"Licenses", 1}, Text<&Spec::mutable_licenses>},
    {{"MailType", 5}, MailType},
    {{"MailUser", 5}, Text<&Spec::mutable_mail_user>},
    {{"MinCPUsNode", 4}, Value<&Spec::set_min_cpus_per_node, ParseLeast>},
    {{"MinMemoryCPU", 10}, Value<&Spec::set_memory_per_cpu, ParseMemory>},
    {{"MinMemoryNode", 10}, Value<&Spec::set_memory_per_node, ParseMemory>},
    {{"MinTmpDiskNode", 5}, Value<&Spec::set_tmp_per_node, ParseMemory>},
    {{"Name", 2}, Text<&Spec::mutable_name>},
    {{"Nice", 2}, Value<&Spec::set_nice, ParseNice>},
    // A job has no count of CPUs but its tasks', so this is exact for tasks of one CPU.
    {{"NumCPUs", 6}, Value<&Spec::set_tasks, ParseLeast>},
    {{"NumNodes", 8}, Parsed<SetNodeRange>},
    {{"NumTasks", 8}, Value<&Spec::set_tasks, ParseLeast>},
    {{"OverSubscribe", 2}, Value<&Spec::set_sharing, ParseSharing>},
    {{"Partition", 2}, Text<&Spec::mutable_partition>},
    {{"Prefer", 3}, Text<&Spec::mutable_prefer>},
    {{"Priority", 2}, Value<&Spec::set_priority, ParseNumber<uint32_t>>},
    {{"QOS", 2}, Text<&Spec::mutable_qos>},
    {{"ReqCores", 4}, Value<&Spec::set_cores_per_socket, ParseLeast>},
    {{"ReqNodeList", 8}, Text<&Spec::mutable_required_nodes>},
    {{"ReqNodes", 8}, Parsed<SetNodeRange>},
    {{"ReqProcs", 8}, Value<&Spec::set_tasks, ParseLeast>},
    {{"ReqSockets", 4}, Value<&Spec::set_sockets_per_node, ParseLeast>},
    {{"ReqThreads", 4}, Value<&Spec::set_threads_per_core, ParseLeast>},
    {{"Requeue", 4}, Value<&Spec::set_requeue, ParseYesNo>},
    {{"ReservationName", 3}, Text<&Spec::mutable_reservation>},
    {{"ResetAccrueTime", 5}, ResetAccrueTime},
    {{"Shared", 2}, Value<&Spec::set_sharing, ParseSharing>},
    {{"SiteFactor", 2}, SiteFactor},
    {{"StartTime", 2}, Value<&Spec::set_begin_time, ParseMoment>},
    {{"StdErr", 6}, Text<&Spec::mutable_stderr_path>},
    {{"StdIn", 5}, Text<&Spec::mutable_stdin_path>},
    {{"StdOut", 6}, Text<&Spec::mutable_stdout_path>},
    {{"Switches", 5}, Parsed<SetSwitches>},
    {{"TasksPerNode", 2}, Value<&Spec::set_tasks_per_node, ParseLeast>},
    {{"TimeLimit", 5}, TimeLimit},
    {{"TimeMin", 5}, Value<&Spec::set_time_min, ParseMinutes>},
    {{"TresPerNode", 8}, Gres},
    {{"wait-for-switch", 5}, Value<&Spec::set_switch_wait_seconds, ParseQuantity>},
    {{"WCKey", 1}, Text<&Spec::mutable_wckey>},
    {{"WorkDir", 4}, WorkDir},
};

struct NodeChange {
  Keyword keyword;
  NodeUpdate::Change change;
};

constexpr NodeChange kNodeChanges[] = {
    {{"DOWN", 2}, NodeUpdate::CHANGE_DOWN},       {{"DRAIN", 3}, NodeUpdate::CHANGE_DRAIN},
    {{"FAIL", 3}, NodeUpdate::CHANGE_FAIL},       {{"FUTURE", 3}, NodeUpdate::CHANGE_FUTURE},
    {{"IDLE", 1}, NodeUpdate::CHANGE_IDLE},       {{"RESUME", 3}, NodeUpdate::CHANGE_RESUME},
    {{"UNDRAIN", 3}, NodeUpdate::CHANGE_UNDRAIN},
};

std::optional<NodeUpdate::Change> ParseNodeChange(std::string_view text) {
  const NodeChange* found = FindKeyword(kNodeChanges, text);
  return found ? std::optional(found->change) : std::nullopt;
}

bool IsLackingState(std::string_view text) {
  return ListContains("NORESP,CANCEL_REBOOT", ToUpper(text)) ||
         StartsWithIgnoringCase(text, "POWER_");
}

std::optional<uint32_t> ParseWeight(std::string_view text) {
  const bool highest = ListContains("INFINITE,UNLIMITED", ToUpper(text));
  return highest ? kUnlimited : ParseNumber<uint32_t>(text);
}

// Quotes that the shell did not take away are no part of a reason.
bool Reason(NodeUpdate& update, std::string_view value) {
  if (value.size() > 1 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
  }
  update.set_reason(std::string(value));
  return true;
}

constexpr Key<NodeUpdate> kNodeKeys[] = {
    {{"NodeName", 4}, Text<&NodeUpdate::mutable_nodes>},
    {{"NodeAddr", 5}, Text<&NodeUpdate::mutable_addresses>},
    {{"NodeHostName", 5}, Text<&NodeUpdate::mutable_hostnames>},
    {{"ActiveFeatures", 3}, Text<&NodeUpdate::mutable_active_features>},
    {{"AvailableFeatures", 3}, Text<&NodeUpdate::mutable_available_features>},
    {{"Comment", 3}, Text<&NodeUpdate::mutable_comment>},
    {{"Extra", 1}, Text<&NodeUpdate::mutable_extra>},
    {{"Features", 1}, Text<&NodeUpdate::mutable_available_features>},
    {{"Reason", 1}, Reason},
    {{"ResumeAfter", 3}, Value<&NodeUpdate::set_resume_after, ParseNumber<int32_t>>},
    {{"State", 1}, Value<&NodeUpdate::set_change, ParseNodeChange>},
    {{"Weight", 1}, Value<&NodeUpdate::set_weight, ParseWeight>},
};

Verdict UnknownKey(const Assignment& assignment) {
  return Verdict::Plain("Update of this parameter is not supported: {}\nRequest aborted",
                        assignment.word);
}

}  // namespace

Assignment SplitAssignment(const std::string& word) {
  const auto [key, value] = SplitOnce(word, '=');
  const size_t length = key.size() - (value && (key.ends_with('+') || key.ends_with('-')) ? 1 : 0);
  return {.word = word,
          .key = std::string(key.substr(0, length)),
          .sign = std::string(key.substr(length)),
          .value = std::string(value.value_or(""))};
}

Verdict ParseAssignments(Words words, std::vector<Assignment>& assignments) {
  const auto assigns = [](const std::string& word) { return word.find('=') != std::string::npos; };
  for (size_t i = 0; i < words.size(); ++i) {
    Assignment& assignment = assignments.emplace_back(SplitAssignment(words[i]));
    if (assigns(words[i]) || ListContains("nice,resetaccruetime", ToLower(words[i]))) continue;
    if (i + 1 == words.size() || assigns(words[i + 1])) {
      return Verdict::Plain("Invalid input: {}\nRequest aborted", words[i]);
    }
    assignment.value = words[++i];
  }
  return {};
}

Verdict ParseJobUpdate(std::span<const Assignment> assignments, JobUpdate& update) {
  for (const Assignment& assignment : assignments) {
    const Key<JobUpdate>* key = FindKeyword(kJobKeys, assignment.key);
    if (key == nullptr || (!assignment.sign.empty() && key->apply != TimeLimit)) {
      return UnknownKey(assignment);
    }
    if (!key->apply(update, assignment.sign + assignment.value)) {
      return Verdict::Error("Invalid {} value{}", key->keyword.name,
                            key->apply == TimeLimit ? "" : ": " + assignment.value);
    }
  }
  return {};
}

Verdict ParseNodeUpdate(std::span<const Assignment> assignments, NodeUpdate& request) {
  for (const Assignment& assignment : assignments) {
    const Key<NodeUpdate>* key = FindKeyword(kNodeKeys, assignment.key);
    if (key == nullptr || !assignment.sign.empty()) return UnknownKey(assignment);
    if (key->apply(request, assignment.value)) continue;
    if (key->keyword.name == "State" && IsLackingState(assignment.value)) {
      return Unsupported(assignment.word);
    }
    if (key->keyword.name != "State") {
      return Verdict::Error("{} value ({}) is not a valid number", key->keyword.name,
                            assignment.value);
    }
    return Verdict::Plain(
        "Invalid input: {}\nRequest aborted\nValid states are: DOWN DRAIN FAIL FUTURE IDLE RESUME "
        "UNDRAIN\nNot all states are valid given a node's prior state",
        assignment.word);
  }
  const bool needs_reason = request.change() == NodeUpdate::CHANGE_DOWN ||
                            request.change() == NodeUpdate::CHANGE_DRAIN ||
                            request.change() == NodeUpdate::CHANGE_FAIL;
  if (needs_reason && Trim(request.reason()).empty()) {
    return Verdict::Plain(
        "You must specify a reason when DOWNING or DRAINING a node. Request denied");
  }
  if (request.nodes().empty())
    return Verdict::Failed("slurm_update error: ", Refusal(Error::kInvalidNodeName));
  return assignments.size() > 1 ? Verdict() : Verdict::Plain("No changes specified");
}

}  // namespace sluice::cli
