#include "cli/format/queue_fields.h"

#include "common/job/file_pattern.h"
#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

// For what Sluice's jobs never have.
std::string Zero(const JobRow&) { return "0"; }
std::string Null(const JobRow&) { return "(null)"; }
std::string NotApplicable(const JobRow&) { return "N/A"; }
std::string NoFederation(const JobRow&) { return "NA"; }

template <int64_t (*TimeOf)(const JobRow&)>
std::string Moment(const JobRow& row) {
  return ShowTime(TimeOf(row), "N/A");
}

int64_t LastIfUnknown(int64_t time) { return time == 0 ? INT64_MAX : time; }

std::string Limit(uint32_t minutes) {
  return minutes == kUnlimited ? "UNLIMITED" : ShortDuration(60 * int64_t{minutes});
}

std::string Size(const JobRow& row, Mebibytes size) {
  return ShowAmount(static_cast<double>(size), Unit::kMebi, row.display->units);
}

std::string CountIfGiven(uint32_t count) { return count == 0 ? "N/A" : std::to_string(count); }

std::string IfHet(const JobRow& row, uint32_t number) {
  return row.status().has_het() ? std::to_string(number) : "N/A";
}

std::string ShortId(const JobRow& row) { return DisplayId(row, TaskTextLimit()); }

// The tasks that still share a record come after those that have their own.
int64_t TaskRank(const JobRow& row) { return row.task.value_or(INT32_MAX); }
int64_t IdRank(const JobRow& row) { return int64_t{row.array_id()} << 31 | TaskRank(row); }

// A job's numbered steps come before the others.
int64_t StepRank(const JobRow& row) {
  const uint32_t named = row.step->id() == "batch" ? UINT32_MAX - 1 : UINT32_MAX;
  return int64_t{row.job->id()} << 32 | ParseNumber<uint32_t>(row.step->id()).value_or(named);
}

int64_t PendingTime(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  const int64_t until = status.state() == v1::JOB_PENDING ? row.display->now : StartTime(row);
  return std::max<int64_t>(until - status.submit_time(), 0);
}

int64_t TimeLeft(const JobRow& row) {
  const uint32_t limit = row.status().time_limit();
  return limit == kUnlimited ? INT64_MAX : 60 * int64_t{limit} - RunTime(row);
}

std::string NodesOrReason(const JobRow& row) {
  switch (ShownState(row.status())) {
    case v1::JOB_PENDING:
    case v1::JOB_FAILED:
    case v1::JOB_TIMEOUT:
    case v1::JOB_DEADLINE:
    case v1::JOB_OUT_OF_MEMORY:
      return std::string("(").append(ReasonOf(row.status())).append(")");
    default:
      return row.status().nodes();
  }
}

std::string SocketsCoresThreads(const JobRow& row) {
  const v1::JobSpec& spec = row.spec();
  return fmt::format("{}:{}:{}", CountOrAny(spec.sockets_per_node()),
                     CountOrAny(spec.cores_per_socket()), CountOrAny(spec.threads_per_core()));
}

std::string FileName(const JobRow& row, const std::string& pattern) {
  if (!HasScript(row.spec())) return "N/A";
  return row.display->expand_patterns ? ExpandFilePattern(pattern, *row.job) : pattern;
}

std::string AllocatedOrRequested(const JobRow& row) {
  const v1::JobStatus& status = row.status();
  return ShowTres(status.allocated_tres().empty() ? status.requested_tres()
                                                  : status.allocated_tres());
}

constexpr Field<JobRow> kJobFields[] = {
    {'a', "Account", "ACCOUNT", 0, TEXT(OrNull(row.spec().account()))},
    {0, "AccrueTime", "ACCRUE_TIME", 0, Moment<EligibleTime>, EligibleTime},
    {0, "admin_comment", "ADMIN_COMMENT", 0, TEXT(OrNull(row.status().admin_comment()))},
    {0, "AllocNodes", "ALLOC_NODES", 0, TEXT(OrNull(row.spec().submit_host()))},
    {0, "AllocSID", "ALLOC_SID", 0, nullptr, NUMBER(row.spec().submit_session())},
    {'F', "ArrayJobID", "ARRAY_JOB_ID", kBrief, nullptr, NUMBER(row.array_id())},
    {'K', "ArrayTaskID", "ARRAY_TASK_ID", kBrief, TEXT(Or(TaskText(row, TaskTextLimit()), "N/A")),
     TaskRank},
    {0, "AssocID", "ASSOC_ID", kBrief, Zero},
    {0, "BatchFlag", "BATCH_FLAG", 0, nullptr, NUMBER(HasScript(row.spec()))},
    {'B', "BatchHost", "EXEC_HOST", kHostOrder, TEXT(Or(row.status().batch_host(), "n/a"))},
    {0, "BoardsPerNode", "BOARDS_PER_NODE", kBrief, Zero},
    {0, "BurstBuffer", "BURST_BUFFER", kBrief, Null},
    {0, "BurstBufferState", "BURST_BUFFER_STATE", kBrief, Null},
    {0, "Cluster", "CLUSTER", kBrief, TEXT(row.display->cluster)},
    {0, "ClusterFeature", "CLUSTER_FEATURES", kBrief, Null},
    {'o', "Command", "COMMAND", 0, TEXT(OrNull(row.spec().command()))},
    {'k', "Comment", "COMMENT", 0, TEXT(OrNull(row.spec().comment()))},
    {0, "Container", "CONTAINER", kBrief, Null},
    {0, "ContainerID", "CONTAINER_ID", kBrief, Null},
    {'O', "Contiguous", "CONTIGUOUS", 0, nullptr, NUMBER(row.spec().contiguous())},
    {'I', "Cores", "CORES_PER_SOCKET", kHostOrder, TEXT(CountOrAny(row.spec().cores_per_socket()))},
    {'X', "CoreSpec", "CORE_SPEC", kBrief, NotApplicable},
    {0, "cpus-per-task", "CPUS_PER_TASK", 0, nullptr, NUMBER(row.status().cpus_per_task())},
    {0, "cpus-per-tres", "CPUS_PER_TRES", 0, TEXT(Or(PerGpu(row.spec().cpus_per_gpu()), "N/A"))},
    {0, "CronJob", "CRON_JOB", kBrief, TEXT("No")},
    {0, "Deadline", "DEADLINE", 0, TEXT(ShowTime(row.spec().deadline(), "N/A")),
     NUMBER(row.spec().deadline())},
    {0, "DelayBoot", "DELAY_BOOT", kBrief, TEXT("0:00")},
    {'E', "Dependency", "DEPENDENCY", 0, TEXT(OrNull(row.status().dependency()))},
    {0, "DerivedEC", "DERIVED_EC", 0, TEXT(ExitText(row.status().derived_exit()))},
    {0, "EligibleTime", "ELIGIBLE_TIME", 0, Moment<EligibleTime>, EligibleTime},
    {'e', "EndTime", "END_TIME", 0,
     TEXT(ShowTime(EndTime(row), row.status().start_time() == 0 ? "N/A" : "NONE")), EndTime},
    {0, "Exclusive", "EXCLUSIVE", 0, TEXT(ExclusiveText(row.status()))},
    {'x', "ExcNodes", "EXC_NODES", kHostOrder | kSpills,
     TEXT(TidyHostlist(row.spec().excluded_nodes()))},
    {0, "exit_code", "EXIT_CODE", 0, TEXT(ExitText(row.status().exit()))},
    {'f', "Feature", "FEATURES", 0, TEXT(OrNull(row.spec().constraint()))},
    {'G', "GroupID", "GROUP", 0, nullptr, NUMBER(row.spec().gid())},
    {'g', "GroupName", "GROUP", 0, TEXT(row.spec().group())},
    {0, "HetJobID", "HET_JOB_ID", kBrief, TEXT(IfHet(row, row.status().het().job_id())),
     NUMBER(row.status().het().job_id())},
    {0, "HetJobIDSet", "HET_JOB_ID_SET", kBrief, TEXT(Or(HetIdSet(row.status()), "N/A"))},
    {0, "HetJobOffset", "HET_JOB_OFFSET", kBrief, TEXT(IfHet(row, row.status().het().offset())),
     NUMBER(row.status().het().offset())},
    {'i', "JobArrayID", "JOBID", kBrief, ShortId, IdRank},
    {'A', "JobID", "JOBID", kBrief, nullptr, NUMBER(row.job->id())},
    {0, "LastSchedEval", "LAST_SCHED_EVAL", 0,
     TEXT(ShowTime(row.job->outlook().examined_time(), "N/A")),
     NUMBER(row.job->outlook().examined_time())},
    {'W', "Licenses", "LICENSES", 0, TEXT(OrNull(row.spec().licenses()))},
    {0, "LicensesAlloc", "LICENSES_ALLOC", 0,
     TEXT(OrNull(row.status().nodes().empty() ? "" : row.spec().licenses()))},
    {0, "MaxCPUs", "MAX_CPUS", kBrief, nullptr, NUMBER(row.status().cpus())},
    {0, "MaxNodes", "MAX_NODES", 0, nullptr,
     NUMBER(std::max(row.spec().max_nodes(), row.status().node_count()))},
    {0, "MCSLabel", "MCSLABEL", kBrief, Null},
    {0, "mem-per-tres", "MEM_PER_TRES", 0, TEXT(Or(PerGpu(row.status().memory_per_gpu()), "N/A"))},
    {'c', "MinCpus", "MIN_CPUS", 0, nullptr, NUMBER(row.status().min_cpus_per_node())},
    {'m', "MinMemory", "MIN_MEMORY", 0, TEXT(Size(row, MinMemory(row.status()))),
     NUMBER(MinMemory(row.status()))},
    {0, "MinTime", "TIME_MIN", 0, TEXT(Limit(row.spec().time_min())),
     NUMBER(row.spec().time_min())},
    {'d', "MinTmpDisk", "MIN_TMP_DISK", 0, TEXT(Size(row, row.spec().tmp_per_node())),
     NUMBER(row.spec().tmp_per_node())},
    {'j', "Name", "NAME", kBrief, TEXT(row.spec().name())},
    {0, "Network", "NETWORK", kBrief, Null},
    {'y', "Nice", "NICE", 0, nullptr, NUMBER(row.spec().nice())},
    {'N', "NodeList", "NODELIST", kBrief | kHostOrder | kSpills, TEXT(row.status().nodes())},
    {0, "NTPerBoard", "NTASKS_PER_BOARD", kBrief, Zero},
    {0, "NTPerCore", "NTASKS_PER_CORE", kHostOrder,
     TEXT(CountIfGiven(row.spec().tasks_per_core()))},
    {0, "NTPerNode", "NTASKS_PER_NODE", 0, nullptr, NUMBER(row.spec().tasks_per_node())},
    {0, "NTPerSocket", "NTASKS_PER_SOCKET", kHostOrder,
     TEXT(CountIfGiven(row.spec().tasks_per_socket()))},
    {'C', "NumCPUs", "CPUS", kBrief, nullptr, NUMBER(row.status().cpus())},
    {'D', "NumNodes", "NODES", kBrief, nullptr, NUMBER(row.status().node_count())},
    {0, "NumTasks", "TASKS", 0, nullptr, NUMBER(row.status().tasks())},
    {0, "Origin", "ORIGIN", kBrief, NoFederation},
    {0, "OriginRaw", "ORIGIN_RAW", kBrief, NoFederation},
    {'h', "OverSubscribe", "OVER_SUBSCRIBE", 0, TEXT(OverSubscribeText(row.status()))},
    {'P', "Partition", "PARTITION", kBrief, TEXT(std::string(row.partition))},
    {0, "PendingTime", "PENDING_TIME", kBrief, nullptr, PendingTime},
    {0, "PreemptTime", "PREEMPT_TIME", 0, TEXT(ShowTime(row.status().preempt_time(), "N/A")),
     NUMBER(row.status().preempt_time())},
    {0, "Prefer", "PREFER", 0, TEXT(OrNull(row.spec().prefer()))},
    {'p', "Priority", "PRIORITY", kBrief,
     TEXT(fmt::format("{:.14f}", row.status().priority() / double{UINT32_MAX})),
     NUMBER(row.status().priority())},
    {'Q', "PriorityLong", "PRIORITY", kBrief, nullptr, NUMBER(row.status().priority())},
    {0, "Profile", "PROFILE", kBrief, TEXT("NotSet")},
    {'q', "QOS", "QOS", 0, TEXT(QosOf(row.spec()))},
    {'r', "Reason", "REASON", kBrief, TEXT(std::string(ReasonOf(row.status())))},
    {'R', "ReasonList", "NODELIST(REASON)", kBrief | kHostOrder | kSpills, NodesOrReason},
    {0, "Reboot", "REBOOT", kBrief, Zero},
    {'n', "ReqNodes", "REQ_NODES", kHostOrder | kSpills,
     TEXT(TidyHostlist(row.spec().required_nodes()))},
    {0, "ReqSwitch", "REQ_SWITCH", 0, nullptr, NUMBER(row.spec().max_switches())},
    {0, "Requeue", "REQUEUE", 0, nullptr, NUMBER(MayRequeue(row))},
    {'v', "Reservation", "RESERVATION", 0, TEXT(OrNull(row.status().reservation()))},
    {0, "ResizeTime", "RESIZE_TIME", kBrief, NotApplicable},
    {0, "RestartCnt", "RESTART_COUNT", 0, nullptr, NUMBER(row.status().restarts())},
    {'Y', "SchedNodes", "SCHEDNODES", kHostOrder | kSpills,
     TEXT(OrNull(row.job->outlook().planned_nodes()))},
    {'z', "SCT", "S:C:T", kHostOrder, SocketsCoresThreads},
    {'s', "SelectJobInfo", "", kBrief, TEXT("")},
    {0, "SiblingsActive", "ACTIVE_SIBLINGS", kBrief, NoFederation},
    {0, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", kBrief, NoFederation},
    {0, "SiblingsViable", "VIABLE_SIBLINGS", kBrief, NoFederation},
    {0, "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW", kBrief, NoFederation},
    {'H', "Sockets", "SOCKETS_PER_NODE", kHostOrder,
     TEXT(CountOrAny(row.spec().sockets_per_node()))},
    {0, "SPerBoard", "SOCKETS_PER_BOARD", kBrief, Zero},
    {'S', "StartTime", "START_TIME", 0, Moment<StartTime>, NUMBER(LastIfUnknown(StartTime(row)))},
    {'T', "State", "STATE", kBrief, TEXT(std::string(StateName(ShownState(row.status()))))},
    {'t', "StateCompact", "ST", kBrief, TEXT(std::string(StateCode(ShownState(row.status()))))},
    {0, "StdErr", "STDERR", 0, TEXT(FileName(row, StderrPattern(*row.job)))},
    {0, "StdIn", "STDIN", 0, TEXT(FileName(row, StdinPattern(*row.job)))},
    {0, "StdOut", "STDOUT", 0, TEXT(FileName(row, StdoutPattern(*row.job)))},
    {'V', "SubmitTime", "SUBMIT_TIME", kBrief, TEXT(ShowTime(row.status().submit_time(), "N/A")),
     NUMBER(row.status().submit_time())},
    {0, "system_comment", "SYSTEM_COMMENT", 0, TEXT(OrNull(row.status().system_comment()))},
    {'J', "Threads", "THREADS_PER_CORE", kHostOrder,
     TEXT(CountOrAny(row.spec().threads_per_core()))},
    {'L', "TimeLeft", "TIME_LEFT", kBrief | kSpills,
     TEXT(TimeLeft(row) == INT64_MAX ? "UNLIMITED" : ShortDuration(TimeLeft(row))), TimeLeft},
    {'l', "TimeLimit", "TIME_LIMIT", kBrief | kSpills, TEXT(Limit(row.status().time_limit())),
     NUMBER(row.status().time_limit())},
    {'M', "TimeUsed", "TIME", kBrief | kSpills, TEXT(ShortDuration(RunTime(row))), RunTime},
    {0, "tres-alloc", "TRES_ALLOC", 0, AllocatedOrRequested},
    {0, "tres-bind", "TRES_BIND", kBrief, NotApplicable},
    {0, "tres-freq", "TRES_FREQ", kBrief, NotApplicable},
    {0, "tres-per-job", "TRES_PER_JOB", 0, TEXT(Or(row.spec().tres_per_job(), "N/A"))},
    {'b', "tres-per-node", "TRES_PER_NODE", 0, TEXT(Or(row.spec().tres_per_node(), "N/A"))},
    {0, "tres-per-socket", "TRES_PER_SOCKET", 0, TEXT(Or(row.spec().tres_per_socket(), "N/A"))},
    {0, "tres-per-task", "TRES_PER_TASK", 0, TEXT(Or(TresPerTask(row.spec()), "N/A"))},
    {'U', "UserID", "UID", kBrief, nullptr, NUMBER(row.spec().uid())},
    {'u', "UserName", "USER", kBrief, TEXT(row.spec().user())},
    {0, "Wait4Switch", "WAIT4SWITCH", 0, TEXT(ShortDuration(row.spec().switch_wait_seconds())),
     NUMBER(row.spec().switch_wait_seconds())},
    {'w', "WCKey", "WCKEY", 0, TEXT(OrNull(row.spec().wckey()))},
    {'Z', "WorkDir", "WORK_DIR", 0, TEXT(row.spec().work_dir())},
    // Older names.
    {0, "Gres", "TRES_PER_NODE", 0, TEXT(Or(row.spec().tres_per_node(), "N/A"))},
    {0, "Tres", "TRES_ALLOC", 0, AllocatedOrRequested},
};

constexpr Field<JobRow> kStepFields[] = {
    {'i', "StepID", "STEPID", 0, ShortId, StepRank},
    {'j', "StepName", "NAME", 0, TEXT(row.step->name())},
    {0, "StepState", "STATE", 0, TEXT(std::string(StateName(row.step->state())))},
    {'N', "Nodes", "NODELIST", kHostOrder | kSpills, TEXT(row.step->nodes())},
    {'A', "NumTasks", "TASKS", 0, nullptr, NUMBER(row.step->tasks())},
    {0, "JobID", "JOB_ID", 0, nullptr, NUMBER(row.job->id())},
    {0, "NumCPUs", "NUM_CPUS", 0, nullptr, NUMBER(TresCount(row.step->tres(), "cpu"))},
    {'l', "TimeLimit", "TIME_LIMIT", 0, TEXT(Limit(StepLimit(*row.step))),
     NUMBER(StepLimit(*row.step))},
    {0, "CPUFreq", "CPU_FREQ", 0, NotApplicable},
    {0, "ResvPort", "RESERVED_PORTS", kBrief, Null},
    {'b', "tres-per-step", "TRES_PER_STEP", kBrief, NotApplicable},
    {0, "tres-per-node", "TRES_PER_NODE", kBrief, NotApplicable},
    {0, "tres-per-socket", "TRES_PER_SOCKET", kBrief, NotApplicable},
    {0, "tres-per-task", "TRES_PER_TASK", kBrief, NotApplicable},
    {0, "cpus-per-tres", "CPUS_PER_TRES", kBrief, NotApplicable},
    {0, "mem-per-tres", "MEM_PER_TRES", kBrief, NotApplicable},
};

// The fields that mean for a step what they mean for its job.
constexpr std::string_view kSharedFields =
    "ArrayJobID,ArrayTaskID,Cluster,Container,ContainerID,Name,Network,Partition,StartTime,"
    "TimeUsed,tres-bind,tres-freq,UserID,UserName";

}  // namespace

std::span<const Field<JobRow>> JobFields() { return kJobFields; }

std::span<const Field<JobRow>> StepFields() {
  static const std::vector<Field<JobRow>> fields = [] {
    std::vector<Field<JobRow>> all(std::begin(kStepFields), std::end(kStepFields));
    for (Field<JobRow> field : kJobFields) {
      if (!ListContains(kSharedFields, field.name)) continue;
      if (std::ranges::count(all, field.letter, &Field<JobRow>::letter) != 0) field.letter = 0;
      field.traits &= ~kBrief;
      all.push_back(field);
    }
    return all;
  }();
  return fields;
}

}  // namespace sluice::cli
