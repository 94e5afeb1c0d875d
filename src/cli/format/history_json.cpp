// The jobs and steps of sacct.
#include <algorithm>

#include "cli/format/json_records.h"
#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

using Tracked = std::span<const std::string>;
using Amounts = std::vector<std::pair<std::string, int64_t>>;

constexpr int64_t kMicroseconds = 1'000'000;
constexpr int64_t kBuiltInTres = 8;
constexpr int64_t kFirstSiteTresId = 1001;

// 0 for one that is no longer tracked.
int64_t TresId(std::string_view name, Tracked tracked) {
  const int64_t position = std::ranges::find(tracked, name) - tracked.begin();
  if (position == std::ssize(tracked)) return 0;
  return position < kBuiltInTres ? position + 1 : position - kBuiltInTres + kFirstSiteTresId;
}

void WriteAmounts(std::string_view key, const Amounts& amounts, Tracked tracked, JsonWriter& json) {
  json.OpenArray(key);
  for (const auto& [whole, count] : amounts) {
    const auto [type, name] = SplitOnce(whole, '/');
    json.OpenObject();
    json.Text("type", type);
    json.Text("name", name.value_or(""));
    json.Integer("id", TresId(whole, tracked));
    json.Integer("count", count);
    json.Close();
  }
  json.Close();
}

Amounts AmountsOf(const TresList& list) {
  Amounts amounts;
  for (const v1::Tres& tres : list) amounts.emplace_back(tres.name(), tres.count());
  return amounts;
}

void WriteCpuTimes(int64_t user, int64_t system, JsonWriter& json) {
  const std::pair<std::string_view, int64_t> times[] = {
      {"system", system}, {"total", user + system}, {"user", user}};
  for (const auto& [key, time] : times) {
    json.OpenObject(key);
    json.Integer("seconds", time / kMicroseconds);
    json.Integer("microseconds", time % kMicroseconds);
    json.Close();
  }
}

// Slurm calls what a step has read and used "requested", and what it has written "consumed". CPU
// time is in milliseconds and memory in bytes.
void WriteUsage(const v1::Step& step, Tracked tracked, JsonWriter& json) {
  const v1::Usage& usage = step.usage();
  const int64_t cpu = (usage.user_cpu_microseconds() + usage.system_cpu_microseconds()) / 1000;
  for (const bool in : {true, false}) {
    json.OpenObject(in ? "requested" : "consumed");
    for (const std::string_view key : {"max", "min", "average", "total"}) {
      const int64_t parts = key == "total" ? 1 : std::max(step.tasks(), 1U);
      Amounts amounts{{"energy", 0}, {"fs/disk", usage.written_bytes() / parts}};
      if (in) {
        amounts = {{"cpu", cpu / parts},
                   {"mem", key == "max" ? usage.max_rss_bytes() : TotalRss(step) / parts},
                   {"energy", 0},
                   {"fs/disk", usage.read_bytes() / parts},
                   {"pages", usage.major_faults() / parts}};
      }
      WriteAmounts(key, step.has_usage() ? amounts : Amounts{}, tracked, json);
    }
    json.Close();
  }
}

void WriteUnmeasured(JsonWriter& json) {
  json.OpenObject("CPU");
  json.OpenObject("requested_frequency");
  json.Unset({"min", "max"});
  json.Close();
  json.Text("governor", "Unknown");
  json.Close();
  json.OpenObject("statistics");
  json.OpenObject("CPU");
  json.Zeros({"actual_frequency"});
  json.Close();
  json.OpenObject("energy");
  json.Number("consumed", 0);
  json.Close();
  json.Close();
}

void WritePastStep(const JobRow& row, Tracked tracked, JsonWriter& json) {
  const v1::Step& step = *row.step;
  json.OpenObject("time");
  json.Integer("elapsed", RunTime(row));
  json.Number("end", IsFinal(step.state()) ? step.end_time() : 0);
  json.Number("start", step.start_time());
  json.Integer("suspended", row.status().seconds_suspended());
  json.Limit("limit", StepLimit(step));
  WriteCpuTimes(step.usage().user_cpu_microseconds(), step.usage().system_cpu_microseconds(), json);
  json.Close();
  WriteExit("exit_code", step.exit(), json);
  json.OpenObject("nodes");
  json.Integer("count", TresCount(step.tres(), "node"));
  json.Text("range", step.nodes());
  const auto nodes = ExpandHostlist(step.nodes());
  json.List("list", nodes.ok() ? Join(*nodes) : "");
  json.Close();
  json.OpenObject("tasks");
  json.Integer("count", step.tasks());
  json.Close();
  WriteUnmeasured(json);
  json.Text("kill_request_user", step.has_cancelled_by() ? UserName(step.cancelled_by()) : "");
  json.List("state", StateName(step.state()));
  json.OpenObject("step");
  json.Text("id", fmt::format("{}.{}", row.job->id(), step.id()));
  json.Text("name", step.name());
  json.Blanks(
      {"stderr", "stdin", "stdout", "stderr_expanded", "stdin_expanded", "stdout_expanded"});
  json.Close();
  json.Text("submit_line", step.submit_line());
  json.OpenObject("task");
  json.Text("distribution", DistributionName(step));
  json.Close();
  json.OpenObject("tres");
  WriteUsage(step, tracked, json);
  WriteAmounts("allocated", AmountsOf(step.tres()), tracked, json);
  json.Close();
}

// "0x1E" for the tasks 1 to 4.
std::string TaskMask(const std::string& tasks) {
  const IndexSet set = IndexSet::Parse(tasks, UINT32_MAX).value_or(IndexSet{});
  if (set.empty()) return "";
  std::string digits(set.last() / 4 + 1, '\0');
  for (const uint32_t task : set.ToVector())
    digits[digits.size() - 1 - task / 4] |= static_cast<char>(1 << task % 4);
  for (char& digit : digits) digit = "0123456789ABCDEF"[static_cast<unsigned char>(digit)];
  return "0x" + digits;
}

void WriteFamily(const JobRow& row, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  json.OpenObject("array");
  json.Integer("job_id", status.array().job_id());
  for (const std::string_view key : {"limits", "max", "running"}) json.OpenObject(key);
  json.Integer("tasks", status.array().throttle());
  json.Close();
  json.Close();
  json.Close();
  json.Number("task_id", row.task);
  json.Text("task", TaskMask(row.tasks));
  json.Close();
  json.OpenObject("het");
  json.Integer("job_id", status.het().job_id());
  json.NumberIf("job_offset", status.has_het(), status.het().offset());
  json.Close();
  json.OpenObject("association");
  json.Text("account", row.spec().account());
  json.Text("cluster", row.display->cluster);
  json.Blanks({"partition"});
  json.Text("user", status.association_id() != 0 ? row.spec().user() : "");
  json.Integer("id", status.association_id());
  json.Close();
}

void WriteCourse(const JobRow& row, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  const bool waits = status.state() == v1::JOB_PENDING;
  const bool started = !waits && status.start_time() != 0;
  int64_t user = 0;
  int64_t system = 0;
  for (const v1::Step& step : status.steps()) {
    user += step.usage().user_cpu_microseconds();
    system += step.usage().system_cpu_microseconds();
  }
  json.OpenObject("time");
  json.Integer("elapsed", RunTime(row));
  json.Integer("eligible", EligibleTime(row));
  json.Integer("end", IsFinal(status.state()) ? status.end_time() : 0);
  const int64_t waited = (waits ? row.display->now : StartTime(row)) - EligibleTime(row);
  json.Number("planned", EligibleTime(row) == 0 ? 0 : std::max<int64_t>(waited, 0));
  json.Integer("start", started ? status.start_time() : 0);
  json.Integer("submission", status.submit_time());
  json.Integer("suspended", status.seconds_suspended());
  json.Limit("limit", status.time_limit());
  WriteCpuTimes(user, system, json);
  json.Close();
  json.OpenObject("state");
  json.List("current", StateName(status.state()));
  json.Text("reason", IsFinal(status.state()) ? "None" : SplitOnce(ReasonOf(status), ',').first);
  json.Close();
  json.List("flags", !started              ? "START_RECEIVED"
                     : status.backfilled() ? "STARTED_ON_BACKFILL,START_RECEIVED"
                                           : "STARTED_ON_SCHEDULE,START_RECEIVED");
  // When a job is ended from outside, how its script took that is in the script's own step.
  WriteExit("exit_code", status.state() == v1::JOB_FAILED ? status.exit() : v1::ExitStatus(), json);
  WriteExit("derived_exit_code", status.derived_exit(), json);
  json.Text("failed_node", status.failed_node());
  json.Flag("hold", status.hold() != v1::JobStatus::HOLD_NONE);
  json.Text("kill_request_user", status.has_cancelled_by() ? UserName(status.cancelled_by()) : "");
  json.Integer("restart_cnt", status.restarts());
}

void WriteResources(const JobRow& row, Tracked tracked, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  json.Integer("allocation_nodes", TresCount(status.allocated_tres(), "node"));
  json.Text("constraints", row.spec().constraint());
  json.Text("exclusive", ExclusiveText(status));
  json.Text("licenses", row.spec().licenses());
  json.Text("nodes", Or(status.nodes(), "None assigned"));
  json.Text("oversubscribe", OverSubscribeText(status));
  json.Text("partition", status.partition());
  json.Number("priority", status.priority());
  json.Text("qos", QosOf(row.spec()));
  json.OpenObject("required");
  json.Integer("CPUs", TresCount(status.requested_tres(), "cpu"));
  WriteMemory(status, json);
  json.Close();
  json.OpenObject("reservation");
  json.Zeros({"id"});
  json.Text("name", status.reservation());
  json.Text("requested", row.spec().reservation());
  json.Close();
  json.OpenObject("tres");
  WriteAmounts("allocated", AmountsOf(status.allocated_tres()), tracked, json);
  WriteAmounts("requested", AmountsOf(status.requested_tres()), tracked, json);
  json.Close();
}

}  // namespace

void WriteHistory(const JobRow& row, std::span<const JobRow> steps, Tracked tracked,
                  JsonWriter& json) {
  const v1::JobSpec& spec = row.spec();
  json.Text("account", spec.account());
  json.Text("cluster", row.display->cluster);
  json.OpenObject("comment");
  json.Text("administrator", row.status().admin_comment());
  json.Text("job", spec.comment());
  json.Text("system", row.status().system_comment());
  json.Close();
  json.Text("extra", spec.extra());
  json.Text("group", spec.group());
  json.Integer("job_id", row.job->id());
  json.Text("name", spec.name());
  json.Text("user", spec.user());
  json.OpenObject("wckey");
  json.Text("wckey", spec.wckey());
  json.List("flags", "");
  json.Close();
  WriteFamily(row, json);
  WriteCourse(row, json);
  WriteResources(row, tracked, json);
  json.Text("stdin", HasScript(spec) ? StdinPattern(*row.job) : "");
  json.Text("stdout", HasScript(spec) ? StdoutPattern(*row.job) : "");
  json.Text("stderr", spec.stderr_path());
  WriteExpandedPaths(row, json);
  json.Text("submit_line", spec.submit_line());
  json.Text("working_directory", spec.work_dir());
  json.OpenArray("steps");
  for (const JobRow& step : steps) {
    json.OpenObject();
    WritePastStep(step, tracked, json);
    json.Close();
  }
  json.Close();
  json.Blanks({"block", "container", "original_sluid", "qosreq", "script", "sluid", "used_gres"});
  json.Zeros({"segment_size"});
  json.OpenObject("mcs");
  json.Blanks({"label"});
  json.Close();
}

}  // namespace sluice::cli
