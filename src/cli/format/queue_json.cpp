// The jobs and steps of squeue and scontrol.
#include <algorithm>

#include "cli/format/json_records.h"
#include "cli/format/mail_events.h"
#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "common/job/job_state.h"
#include "common/notation/index_set.h"
#include "common/notation/signal.h"

namespace sluice::cli {
namespace {

// What Slurm shows for a job without --thread-spec.
constexpr int64_t kNoThreadSpec = 32766;

bool HasNodes(const v1::JobStatus& status) {
  return !IsFinal(status.state()) || status.completing();
}

void WriteFlags(const JobRow& row, JsonWriter& json) {
  const v1::JobSpec& spec = row.spec();
  const bool kills = spec.kill_on_invalid_dependency();
  const std::pair<std::string_view, bool> flags[] = {
      {"KILL_INVALID_DEPENDENCY", kills},
      {"NO_KILL_INVALID_DEPENDENCY", spec.has_kill_on_invalid_dependency() && !kills},
      {"SPREAD_JOB", spec.spread()},
      {"PREFER_MINIMUM_NODE_COUNT", spec.use_min_nodes()},
      {"EXACT_TASK_COUNT_REQUESTED", spec.has_tasks()},
      {"EXACT_CPU_COUNT_REQUESTED", spec.has_cpus_per_task()},
      {"JOB_WAS_RUNNING", row.status().state() == v1::JOB_RUNNING},
      {"EXACT_MEMORY_REQUESTED", spec.memory_case() != v1::JobSpec::MEMORY_NOT_SET},
      {"HETEROGENEOUS_JOB", row.status().has_het()},
  };
  json.OpenArray("flags");
  for (const auto& [name, holds] : flags) {
    if (holds) json.Text("", name);
  }
  json.Close();
}

void WriteSockets(const v1::NodeShare& share, const v1::Hardware& hardware, JsonWriter& json) {
  const IndexSet cpus = IndexSet::Parse(share.cpu_ids()).value_or(IndexSet{});
  uint32_t cpu = 0;
  for (uint32_t socket = 0; socket < hardware.sockets(); ++socket) {
    json.OpenObject();
    json.Integer("index", socket);
    json.OpenArray("cores");
    for (uint32_t core = 0; core < hardware.cores_per_socket(); ++core) {
      bool allocated = false;
      for (uint32_t thread = 0; thread < hardware.threads_per_core(); ++thread)
        allocated |= cpus.Contains(cpu++);
      json.OpenObject();
      json.Integer("index", core);
      json.List("status", allocated ? "ALLOCATED" : "UNALLOCATED");
      json.Close();
    }
    json.Close();
    json.Close();
  }
}

void WriteShare(const v1::JobStatus& status, const v1::NodeShare& share, const Machines& machines,
                JsonWriter& json) {
  int64_t cpus_used = 0;
  int64_t memory_used = 0;
  for (const v1::Step& step : status.steps()) {
    for (const v1::NodeShare& part : step.shares()) {
      if (part.node() != share.node()) continue;
      cpus_used += part.cpus();
      memory_used += part.memory();
    }
  }
  json.Text("name", share.node());
  json.OpenObject("cpus");
  json.Integer("count", share.cpus());
  json.Integer("used", std::min<int64_t>(cpus_used, share.cpus()));
  json.Close();
  json.OpenObject("memory");
  json.Integer("used", std::min(memory_used, share.memory()));
  json.Integer("allocated", share.memory());
  json.Close();
  json.OpenArray("sockets");
  if (const auto found = machines.hardware.find(share.node()); found != machines.hardware.end())
    WriteSockets(share, found->second, json);
  json.Close();
}

void WriteAllocation(const JobRow& row, const Machines& machines, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  json.OpenArray("gres_detail");
  for (const v1::NodeShare& share : status.shares()) {
    std::vector<std::string> gres;
    for (const v1::GresShare& item : share.gres())
      gres.push_back(ShowGres(item, !item.devices().empty()));
    if (!gres.empty() && HasNodes(status)) json.Text("", Join(gres));
  }
  json.Close();
  if (status.shares().empty()) return json.Null("job_resources");
  const bool whole = status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE;
  json.OpenObject("job_resources");
  json.List("select_type", machines.select_type);
  json.OpenObject("nodes");
  json.Integer("count", status.shares_size());
  json.List("select_type", whole ? "RESERVED" : "ONE_ROW");
  json.Text("list", status.nodes());
  json.Flag("whole", whole);
  json.OpenArray("allocation");
  for (int index = 0; index < status.shares_size(); ++index) {
    json.OpenObject();
    json.Integer("index", index);
    WriteShare(status, status.shares(index), machines, json);
    json.Close();
  }
  json.Close();
  json.Close();
  json.Integer("cpus", status.cpus());
  json.NumberIf("threads_per_core", row.spec().threads_per_core() != 0,
                row.spec().threads_per_core());
  json.Close();
}

void WriteStepId(const JobRow& row, JsonWriter& json) {
  json.OpenObject("step_id");
  json.Blanks({"sluid"});
  json.Number("job_id", row.job->id());
  json.Unset({"step_het_component"});
  json.Text("step_id", row.step ? row.step->id() : "entire");
  json.Close();
}

void WriteIdentity(const JobRow& row, JsonWriter& json) {
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  json.Text("account", spec.account());
  json.Text("allocating_node", spec.submit_host());
  json.Number("array_job_id", status.array().job_id());
  json.Number("array_task_id", row.task);
  json.Number("array_max_tasks", status.array().throttle());
  json.Text("array_task_string", row.tasks.empty() ? "" : TaskText(row));
  json.Integer("association_id", status.association_id());
  json.Text("cluster", row.display->cluster);
  json.Integer("group_id", spec.gid());
  json.Text("group_name", spec.group());
  json.Number("het_job_id", status.het().job_id());
  json.Text("het_job_id_set", HetIdSet(status));
  json.Number("het_job_offset", status.het().offset());
  json.Integer("job_id", row.job->id());
  json.Text("name", spec.name());
  json.Text("partition", row.partition);
  json.Text("qos", QosOf(spec));
  json.Text("resv_name", status.reservation());
  WriteStepId(row, json);
  json.Integer("user_id", spec.uid());
  json.Text("user_name", spec.user());
  json.Text("wckey", spec.wckey());
}

void WriteState(const JobRow& row, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  json.List("job_state", fmt::format("{},{}", StateName(status.state()),
                                     status.completing() ? "COMPLETING" : ""));
  // A reason may go on in words, as in "ReqNodeNotAvail, UnavailableNodes:n1".
  const std::string_view reason = ReasonOf(status);
  const auto [word, more] = SplitOnce(reason, ',');
  json.Text("state_reason", word);
  json.Text("state_description", more ? reason : "");
  json.Text("admin_comment", status.admin_comment());
  json.Text("system_comment", status.system_comment());
  json.Text("batch_host", status.batch_host());
  json.Text("dependency", status.dependency());
  WriteExit("derived_exit_code", status.derived_exit(), json);
  WriteExit("exit_code", status.exit(), json);
  json.Text("failed_node", status.failed_node());
  WriteFlags(row, json);
  json.Flag("hold", status.hold() != v1::JobStatus::HOLD_NONE);
  json.Number("priority", status.priority());
  json.Integer("restart_cnt", status.restarts());
  json.Text("nodes", status.nodes());
  json.Text("scheduled_nodes", row.job->outlook().planned_nodes());
  json.Text("licenses_allocated", status.nodes().empty() ? "" : row.spec().licenses());
  json.NumberIf("billable_tres", !status.allocated_tres().empty(),
                TresCount(status.allocated_tres(), "billing"));
  json.Text("tres_req_str", ShowTres(status.requested_tres()));
  json.Text("tres_alloc_str", ShowTres(status.allocated_tres()));
}

void WriteTimes(const JobRow& row, JsonWriter& json) {
  const v1::JobStatus& status = row.status();
  json.Number("accrue_time", EligibleTime(row));
  json.Number("deadline", row.spec().deadline());
  json.Number("eligible_time", EligibleTime(row));
  json.Number("end_time", EndTime(row));
  json.Number("last_sched_evaluation", std::max({row.job->outlook().examined_time(),
                                                 status.start_time(), status.submit_time()}));
  json.Number("preempt_time", status.preempt_time());
  json.Number("preemptable_time", status.preempt_time() != 0 ? status.start_time() : 0);
  json.Number("pre_sus_time", status.seconds_before_suspend());
  json.Number("start_time", StartTime(row));
  json.Number("submit_time", status.submit_time());
  json.Number("suspend_time", status.suspend_time());
  json.Limit("time_limit", status.time_limit());
  json.Number("time_minimum", row.spec().time_min());
}

void WriteRequest(const JobRow& row, JsonWriter& json) {
  constexpr std::string_view kSharing[] = {"", "oversubscribe", "none", "user"};
  const v1::JobSpec& spec = row.spec();
  const v1::JobStatus& status = row.status();
  json.Text("batch_features", spec.batch_constraint());
  json.Flag("contiguous", spec.contiguous());
  json.NumberIf("cores_per_socket", spec.cores_per_socket() != 0, spec.cores_per_socket());
  json.Number("cpus", status.cpus());
  json.Number("cpus_per_task", status.cpus_per_task());
  json.Text("cpus_per_tres", PerGpu(spec.cpus_per_gpu()));
  json.Text("excluded_nodes", TidyHostlist(spec.excluded_nodes()));
  json.Text("features", spec.constraint());
  json.Text("licenses", spec.licenses());
  json.Number("max_nodes", spec.max_nodes());
  json.Integer("maximum_switch_wait_time", spec.switch_wait_seconds());
  WriteMemory(status, json);
  json.Text("memory_per_tres", PerGpu(status.memory_per_gpu()));
  json.Number("minimum_cpus_per_node", status.min_cpus_per_node());
  json.Number("minimum_tmp_disk_per_node", spec.tmp_per_node());
  json.Integer("nice", spec.nice());
  json.Number("node_count", status.node_count());
  json.Text("prefer", spec.prefer());
  json.Text("required_nodes", TidyHostlist(spec.required_nodes()));
  json.Integer("required_switches", spec.max_switches());
  json.List("shared", kSharing[static_cast<size_t>(status.sharing()) % std::size(kSharing)]);
  json.NumberIf("sockets_per_node", spec.sockets_per_node() != 0, spec.sockets_per_node());
  json.Number("tasks", status.tasks());
  json.Limit("tasks_per_core", spec.tasks_per_core() != 0 ? spec.tasks_per_core() : kUnlimited);
  json.Number("tasks_per_node", spec.tasks_per_node());
  json.Limit("tasks_per_socket",
             spec.tasks_per_socket() != 0 ? spec.tasks_per_socket() : kUnlimited);
  json.Number("tasks_per_tres", spec.tasks_per_gpu());
  json.NumberIf("threads_per_core", spec.threads_per_core() != 0, spec.threads_per_core());
  json.Text("tres_per_job", spec.tres_per_job());
  json.Text("tres_per_node", spec.tres_per_node());
  json.Text("tres_per_socket", spec.tres_per_socket());
  json.Text("tres_per_task", TresPerTask(spec));
}

void WriteScript(const JobRow& row, JsonWriter& json) {
  const v1::JobSpec& spec = row.spec();
  const auto path = [&spec](const std::string& given, const std::string& usual) {
    if (!HasScript(spec)) return std::string();
    return given.empty() ? usual : given.starts_with('/') ? given : spec.work_dir() + '/' + given;
  };
  json.Flag("batch_flag", HasScript(spec));
  json.Text("command", spec.command());
  json.Text("comment", spec.comment());
  json.Text("current_working_directory", spec.work_dir());
  json.Text("extra", spec.extra());
  json.List("mail_type", spec.mail_events() == 0 ? "" : ShowMailEvents(spec.mail_events()));
  json.Text("mail_user", Or(spec.mail_user(), spec.user()));
  json.Flag("requeue", MayRequeue(row));
  json.Text("standard_input", path(spec.stdin_path(), StdinPattern(*row.job)));
  json.Text("standard_output", path(spec.stdout_path(), StdoutPattern(*row.job)));
  json.Text("standard_error", path(spec.stderr_path(), ""));
  WriteExpandedPaths(row, json);
  json.Text("submit_line", spec.submit_line());
}

void WriteUnused(JsonWriter& json) {
  json.Blanks({"burst_buffer", "burst_buffer_state", "cluster_features", "container",
               "container_id", "container_type", "cron", "federation_origin",
               "federation_siblings_active", "federation_siblings_viable", "mcs_label", "network",
               "selinux_context", "tres_bind", "tres_freq"});
  json.Zeros({"core_spec", "memory_update_delay", "memory_update_margin", "segment_size",
              "sockets_per_board"});
  json.Unset({"cpu_frequency_minimum", "cpu_frequency_maximum", "cpu_frequency_governor"});
  for (const std::string_view key : {"delay_boot", "max_cpus", "resize_time", "tasks_per_board"})
    json.Number(key, 0);
  json.List("job_size_str", "");
  json.List("priority_by_partition", "");
  json.List("profile", "NOT_SET");
  json.Flag("reboot", false);
  json.Integer("thread_spec", kNoThreadSpec);
}

}  // namespace

void WriteExit(std::string_view key, const v1::ExitStatus& exit, JsonWriter& json) {
  const bool signaled = exit.signal() != 0;
  json.OpenObject(key);
  json.List("status", signaled ? "SIGNALED" : exit.code() != 0 ? "ERROR" : "SUCCESS");
  json.NumberIf("return_code", !signaled, exit.code());
  json.OpenObject("signal");
  json.NumberIf("id", signaled, exit.signal());
  json.Text("name", signaled ? SignalName(exit.signal()) : "");
  json.Close();
  json.Close();
}

void WriteMemory(const v1::JobStatus& status, JsonWriter& json) {
  json.NumberIf("memory_per_cpu", status.has_memory_per_cpu(), status.memory_per_cpu());
  json.NumberIf("memory_per_node", !status.has_memory_per_cpu(), status.memory_per_node());
}

void WriteExpandedPaths(const JobRow& row, JsonWriter& json) {
  const auto expand = [&row](const std::string& pattern) {
    return HasScript(row.spec()) && !pattern.empty() ? ExpandFilePattern(pattern, *row.job) : "";
  };
  json.Text("stdin_expanded", expand(StdinPattern(*row.job)));
  json.Text("stdout_expanded", expand(StdoutPattern(*row.job)));
  json.Text("stderr_expanded", expand(row.spec().stderr_path()));
}

void WriteJob(const JobRow& row, const Machines& machines, JsonWriter& json) {
  WriteIdentity(row, json);
  WriteState(row, json);
  WriteTimes(row, json);
  WriteRequest(row, json);
  WriteAllocation(row, machines, json);
  WriteScript(row, json);
  WriteUnused(json);
}

void WriteStep(const JobRow& row, JsonWriter& json) {
  const v1::Step& step = *row.step;
  json.OpenObject("array");
  json.Integer("job_id", row.status().array().job_id());
  json.Number("task_id", row.task);
  json.Close();
  json.Text("cluster", row.display->cluster);
  json.Text("id", fmt::format("{}.{}", row.job->id(), step.id()));
  json.Text("name", step.name());
  json.Text("nodes", step.nodes());
  json.Integer("number_cpus", TresCount(step.tres(), "cpu"));
  json.Integer("number_tasks", step.tasks());
  json.Text("partition", row.partition);
  json.Text("srun_host", step.srun_host());
  json.Integer("srun_pid", step.srun_pid());
  json.Number("start_time", step.start_time());
  json.List("state", StateName(step.state()));
  WriteStepId(row, json);
  json.Text("submit_line", step.submit_line());
  json.Limit("time_limit", StepLimit(step));
  json.Text("tres_alloc_str", ShowTres(step.tres()));
  json.Integer("user_id", row.spec().uid());
  json.Text("user_name", row.spec().user());
}

}  // namespace sluice::cli
