#include <algorithm>
#include <map>

#include "cli/format/mail_events.h"
#include "cli/format/records.h"
#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

std::string Size(Mebibytes size) { return ShowAmount(static_cast<double>(size), Unit::kMebi); }

void AddIdentity(const JobRow& row, Record& record) {
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  record.Line("JobId={}", row.job->id());
  if (status.has_array()) {
    record.Extend(" ArrayJobId={} ArrayTaskId={}", row.array_id(), TaskText(row, TaskTextLimit()));
    if (const uint32_t most = status.array().throttle())
      record.Extend(" ArrayTaskThrottle={}", most);
  }
  if (status.has_het()) {
    record.Extend(" HetJobId={} HetJobOffset={}", status.het().job_id(), status.het().offset());
  }
  record.Extend(" JobName={}", spec.name());
  record.Optional("HetJobIdSet", HetIdSet(status));
  record.Line("UserId={}({}) GroupId={}({}) MCS_label=N/A", spec.user(), spec.uid(), spec.group(),
              spec.gid());
  record.Line("Priority={} Nice={} Account={} QOS={}", status.priority(), spec.nice(),
              OrNull(spec.account()), QosOf(spec));
  if (!spec.wckey().empty()) record.Extend(" WCKey={}", spec.wckey());
  std::string reason(ReasonOf(status));
  std::ranges::replace(reason, ' ', '_');
  record.Line("JobState={} Reason={}", StateName(ShownState(status)), reason);
  if (!status.failed_node().empty()) record.Extend(" FailedNode={}", status.failed_node());
  record.Extend(" Dependency={}", OrNull(status.dependency()));
  record.Line("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", MayRequeue(row),
              status.restarts(), HasScript(spec), ExitText(status.exit()));
  if (record.details()) record.Line("DerivedExitCode={}", ExitText(status.derived_exit()));
}

void AddTimes(const JobRow& row, Record& record) {
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  record.Line("RunTime={} TimeLimit={} TimeMin={}", FormatDuration(Duration{RunTime(row)}),
              FormatMinutes(status.time_limit()),
              spec.time_min() == 0 ? "N/A" : FormatMinutes(spec.time_min()));
  const std::string eligible = ShowTime(EligibleTime(row), "Unknown");
  record.Line("SubmitTime={} EligibleTime={}", ShowTime(status.submit_time(), "Unknown"), eligible);
  record.Line("AccrueTime={}", eligible);
  record.Line("StartTime={} EndTime={} Deadline={}", ShowTime(StartTime(row), "Unknown"),
              ShowTime(EndTime(row), "Unknown"), ShowTime(spec.deadline(), "N/A"));
  if (status.preempt_time() != 0) {
    record.Line("PreemptEligibleTime={} PreemptTime={}", ShowTime(status.start_time(), "Unknown"),
                ShowTime(status.preempt_time(), "None"));
  }
  const int64_t examined =
      std::max({row.job->outlook().examined_time(), status.start_time(), status.submit_time()});
  record.Line("SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler={}",
              ShowTime(status.suspend_time(), "None"), status.seconds_before_suspend(),
              ShowTime(examined, "Unknown"), status.backfilled() ? "Backfill" : "Main");
}

// What the job has on each node. Neighbours that have the same share a line.
void AddShares(const v1::JobStatus& status, Record& record) {
  std::map<std::pair<std::string, std::string>, v1::GresShare> totals;
  std::vector<std::pair<std::vector<std::string>, std::string>> lines;
  for (const v1::NodeShare& share : status.shares()) {
    std::vector<std::string> gres;
    for (const v1::GresShare& item : share.gres()) {
      gres.push_back(ShowGres(item, !item.devices().empty()));
      const auto [total, is_new] = totals.try_emplace({item.name(), item.type()}, item);
      if (!is_new) total->second.set_count(total->second.count() + item.count());
    }
    const std::string text =
        fmt::format("CPU_IDs={} Mem={} GRES={}", share.cpu_ids(), share.memory(), Join(gres));
    if (lines.empty() || lines.back().second != text) lines.push_back({{}, text});
    lines.back().first.push_back(share.node());
  }
  std::vector<std::string> all;
  for (const auto& [kind, total] : totals) all.push_back(ShowGres(total, false));
  record.Line("JOB_GRES={}", OrNull(Join(all)));
  for (const auto& [nodes, text] : lines) record.Line("  Nodes={} {}", FoldHostlist(nodes), text);
}

void AddResources(const JobRow& row, Record& record) {
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  record.Line("Partition={} AllocNode:Sid={}:{}", status.partition(), spec.submit_host(),
              spec.submit_session());
  record.Line("ReqNodeList={} ExcNodeList={}", OrNull(TidyHostlist(spec.required_nodes())),
              OrNull(TidyHostlist(spec.excluded_nodes())));
  record.Line("NodeList={}", status.nodes());
  if (const std::string& planned = row.job->outlook().planned_nodes(); !planned.empty()) {
    record.Extend(" SchedNodeList={}", planned);
  }
  record.Optional("BatchFeatures", spec.batch_constraint());
  record.Optional("BatchHost", status.batch_host());
  record.Line("NumNodes={}", status.node_count());
  if (status.state() == v1::JOB_PENDING && spec.max_nodes() != 0) {
    record.Extend("-{}", spec.max_nodes());
  }
  record.Extend(" NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}", status.cpus(),
                status.tasks(), status.cpus_per_task(), CountOrAny(spec.cores_per_socket()),
                CountOrAny(spec.threads_per_core()));
  record.Line("ReqTRES={}", ShowTres(status.requested_tres()));
  record.Line("AllocTRES={}", OrNull(ShowTres(status.allocated_tres())));
  record.Line("Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec=*",
              CountOrAny(spec.sockets_per_node()), spec.tasks_per_node(),
              CountOrAny(spec.tasks_per_socket()), CountOrAny(spec.tasks_per_core()));
  if (record.details() && !status.shares().empty()) AddShares(status, record);
  record.Line("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}", status.min_cpus_per_node(),
              status.has_memory_per_cpu() ? "CPU" : "Node", Size(MinMemory(status)),
              Size(spec.tmp_per_node()));
  record.Line("Features={} DelayBoot=00:00:00", OrNull(spec.constraint()));
  record.Optional("Prefer", spec.prefer());
  record.Optional("Reservation", status.reservation());
  record.Line(
      "OverSubscribe={} Exclusive={} Contiguous={:d} Licenses={} LicensesAlloc={} "
      "Network=(null)",
      OverSubscribeText(status), ExclusiveText(status), spec.contiguous(), OrNull(spec.licenses()),
      OrNull(status.nodes().empty() ? "" : spec.licenses()));
}

void AddScriptAndExtras(const JobRow& row, Record& record) {
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  record.Line("Command={}", OrNull(spec.command()));
  record.Optional("SubmitLine", spec.submit_line());
  record.Line("WorkDir={}", spec.work_dir());
  record.Optional("AdminComment", status.admin_comment());
  record.Optional("SystemComment", status.system_comment());
  record.Optional("Comment", spec.comment());
  record.Optional("Extra", spec.extra());
  if (HasScript(spec)) {
    record.Line("StdErr={}", ExpandFilePattern(StderrPattern(*row.job), *row.job));
    record.Line("StdIn={}", ExpandFilePattern(StdinPattern(*row.job), *row.job));
    record.Line("StdOut={}", ExpandFilePattern(StdoutPattern(*row.job), *row.job));
  }
  if (spec.max_switches() != 0) {
    record.Line("Switches={}@{}", spec.max_switches(),
                FormatDuration(Duration{spec.switch_wait_seconds()}));
  }
  if (spec.has_kill_on_invalid_dependency()) {
    record.Line("KillOInInvalidDependent={}", spec.kill_on_invalid_dependency() ? "Yes" : "No");
  }
  record.Optional("SpreadJob", spec.spread() ? "Yes" : "");
  record.Optional("CpusPerTres", PerGpu(spec.cpus_per_gpu()));
  record.Optional("MemPerTres", PerGpu(status.memory_per_gpu()));
  record.Optional("TresPerJob", spec.tres_per_job());
  record.Optional("TresPerNode", spec.tres_per_node());
  record.Optional("TresPerSocket", spec.tres_per_socket());
  record.Optional("TresPerTask", TresPerTask(spec));
  if (spec.mail_events() != 0) {
    record.Line("MailUser={} MailType={}", Or(spec.mail_user(), spec.user()),
                ShowMailEvents(spec.mail_events()));
  }
  if (spec.tasks_per_gpu() != 0) record.Line("NtasksPerTRES:{}", spec.tasks_per_gpu());
  if (const uint32_t count = status.leftover_processes())
    record.Line("LeftoverProcesses={}", count);
}

}  // namespace

std::string JobRecord(const JobRow& row, RecordStyle style) {
  Record record(style);
  AddIdentity(row, record);
  AddTimes(row, record);
  AddResources(row, record);
  AddScriptAndExtras(row, record);
  return std::move(record).Finish();
}

std::string StepRecord(const JobRow& row, RecordStyle style) {
  const v1::Step& step = *row.step;
  Record record(style);
  record.Line("StepId={} UserId={} StartTime={} TimeLimit={}", DisplayId(row), row.spec().uid(),
              ShowTime(step.start_time(), "Unknown"), FormatMinutes(StepLimit(step)));
  record.Line("State={} Partition={} NodeList={}", StateName(step.state()), row.partition,
              step.nodes());
  record.Line("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", TresCount(step.tres(), "node"),
              TresCount(step.tres(), "cpu"), step.tasks(), step.name());
  record.Line("TRES={}", OrNull(ShowTres(step.tres())));
  record.Line("ResvPorts=(null)");
  record.Line("CPUFreqReq=Default Dist={}", DistributionName(step));
  record.Line("SrunHost:Pid={}:{}", OrNull(step.srun_host()), step.srun_pid());
  return std::move(record).Finish();
}

}  // namespace sluice::cli
