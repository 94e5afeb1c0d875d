#include "noded/launch/plan.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/config/conf_reader.h"
#include "common/job/file_pattern.h"
#include "noded/launch/cpu_binding.h"
#include "noded/shepherd/reaper.h"
#include "noded/shepherd/shepherd.h"

namespace sluice::node {
namespace {

using Report = v1::AttemptReport;
using Terminate = v1::NodeOrder::Terminate;

constexpr std::string_view kDueToNodeFailure = "DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS";

constexpr std::pair<Terminate::Cause, std::string_view> kCauses[] = {
    {Terminate::CAUSE_CANCELLED, kDueToCancellation},
    {Terminate::CAUSE_TIME_LIMIT, kDueToTimeLimit},
    {Terminate::CAUSE_REQUEUE, "DUE TO JOB REQUEUE"},
    {Terminate::CAUSE_NODE_FAILURE, kDueToNodeFailure},
    {Terminate::CAUSE_PREEMPTION, "DUE TO PREEMPTION"},
};

struct StepEnding {
  v1::NodeOrder::EndStep::How order;
  Command::EndStep::How how;
  std::string_view why;
  FromNode::Ending::Cause cause;
};

constexpr StepEnding kStepEndings[] = {
    {v1::NodeOrder::EndStep::HOW_KILL, Command::EndStep::KILL, "DUE to SIGNAL Killed",
     FromNode::Ending::CANCELLED},
    {v1::NodeOrder::EndStep::HOW_TIME_LIMIT, Command::EndStep::TERMINATE, kDueToTimeLimit,
     FromNode::Ending::TIME_LIMIT},
    {v1::NodeOrder::EndStep::HOW_NODE_FAILURE, Command::EndStep::KILL, kDueToNodeFailure,
     FromNode::Ending::NODE_FAILURE},
    {v1::NodeOrder::EndStep::HOW_IF_UNSTARTED, Command::EndStep::IF_UNSTARTED},
};

// What a task shares with the script, and srun cannot know or is not trusted with.
constexpr std::string_view kTaskVariables[] = {
    "SLURM_JOB_GID",  "SLURM_JOB_START_TIME", "SLURM_JOB_UID",
    "SLURM_JOB_USER", "SLURM_TOPOLOGY_ADDR",  "SLURM_TOPOLOGY_ADDR_PATTERN"};

constexpr size_t kMaxNoticeSize = 16'384;

static_assert(+Progress::READY == +Report::PHASE_READY &&
              +Progress::ENDED == +Report::PHASE_ENDED && +Progress::CLEAN == +Report::PHASE_CLEAN);
static_assert(+Progress::PROLOG == +Report::FAULT_PROLOG &&
              +Progress::LAUNCH == +Report::FAULT_LAUNCH &&
              +Progress::JOB_FILES == +Report::FAULT_JOB_FILES &&
              +Progress::LOST == +Report::FAULT_LOST && +Progress::STRAYS == +Report::FAULT_STRAYS);
static_assert(+StepResult::ORDERED == +v1::StepReport::CAUSE_ORDERED &&
              +StepResult::SRUN_LOST == +v1::StepReport::CAUSE_SRUN_LOST &&
              +StepResult::NOT_STARTED == +v1::StepReport::CAUSE_NOT_STARTED &&
              +StepResult::LOST == +v1::StepReport::CAUSE_LOST);

void FillHook(const std::vector<std::string>& patterns, Duration timeout, Plan::Hook& hook) {
  for (const std::string& pattern : patterns) {
    std::vector<std::string> programs = conf::Files().Match(pattern);
    // A program that is missing fails the hook, but a folder of them may be empty.
    if (!conf::IsPattern(pattern)) programs = {pattern};
    // Slurm's order.
    std::ranges::reverse(programs);
    for (std::string& program : programs) hook.add_programs(std::move(program));
  }
  hook.set_timeout_seconds(timeout.count());
}

void FillBatch(const v1::NodeOrder::Launch& launch, const Site& site, Plan::Batch& batch) {
  const v1::Job& job = launch.job();
  const v1::JobSpec& spec = job.spec();
  const Settings& settings = site.settings;
  batch.set_script(launch.script().text());
  *batch.mutable_arguments() = spec.arguments();
  batch.set_work_dir(spec.work_dir());
  batch.set_stdin_path(ExpandFilePattern(StdinPattern(job), job));
  batch.set_stdout_path(ExpandFilePattern(StdoutPattern(job), job));
  batch.set_stderr_path(ExpandFilePattern(StderrPattern(job), job));
  batch.set_append(spec.open_mode() == v1::JobSpec::OPEN_MODE_DEFAULT
                       ? settings.job_file_append
                       : spec.open_mode() == v1::JobSpec::OPEN_MODE_APPEND);
  batch.set_umask(spec.has_umask() ? spec.umask() : 022);
  for (const v1::JobSpec::ResourceLimit& wanted : spec.limits()) {
    Plan::Limit& limit = *batch.add_limits();
    limit.set_resource(wanted.resource());
    limit.set_value(wanted.value());
  }
  if (const auto nice = NiceFor(settings, spec.process_priority())) batch.set_nice(*nice);
  AddTaskHook("TaskProlog", settings.task_prolog, *batch.mutable_task_prologs());
  AddTaskHook("TaskEpilog", settings.task_epilog, *batch.mutable_task_epilogs());
  const auto& shares = job.status().shares();
  if (const auto share = std::ranges::find(shares, site.node.name, &v1::NodeShare::node);
      share != shares.end() && BindsTasks(settings)) {
    for (const uint32_t cpu : KernelCpus(LocalMachine(), site.node.hardware, *share).ToVector())
      batch.add_cpus(cpu);
  }
  if (spec.login_environment()) batch.set_login_timeout_seconds(settings.get_env_timeout.count());
}

void FillTaskEnvironment(const v1::Job& job, const std::vector<std::string>& of_script,
                         Plan& plan) {
  for (const std::string& entry : of_script) {
    const auto [name, value] = SplitOnce(entry, '=');
    if (std::ranges::count(kTaskVariables, name) > 0) plan.add_task_environment(entry);
    if (name == "SLURM_JOB_END_TIME")
      plan.set_end_time(ParseNumber<int64_t>(value.value_or("")).value_or(0));
  }
  plan.add_task_environment("SLURM_JOB_GROUP=" + job.spec().group());
}

void FillEndStep(const v1::NodeOrder::EndStep& order, Command::EndStep& end) {
  const auto* ending = std::ranges::find(kStepEndings, order.how(), &StepEnding::order);
  if (ending == std::end(kStepEndings)) ending = kStepEndings;
  end.set_step(order.step());
  end.set_how(ending->how);
  end.set_why(std::string(ending->why));
  end.mutable_ending()->set_cause(ending->cause);
  end.mutable_ending()->set_failed_node(order.failed_node());
}

void FillSignal(const v1::NodeOrder::Signal& order, Command& command) {
  const bool whole_job = order.step().empty();
  if (whole_job ? order.target() == v1::SignalRequest::TARGET_BATCH : order.step() == "batch") {
    command.set_signal_script(order.signal());
  } else if (whole_job && order.target() == v1::SignalRequest::TARGET_ALL) {
    command.set_signal_all(order.signal());
  } else {
    command.mutable_signal_steps()->set_step(order.step());
    command.mutable_signal_steps()->set_signal(order.signal());
  }
}

void FillExit(int wait_status, v1::ExitStatus& exit) {
  exit.set_code(WEXITSTATUS(wait_status));
  exit.set_signal(WTERMSIG(wait_status));
}

template <typename AnyReport>
AnyReport ReportAbout(const AttemptKey& key) {
  AnyReport report;
  report.mutable_attempt()->set_job_id(key.job_id);
  report.mutable_attempt()->set_number(key.number);
  report.set_store_id(key.store_id);
  return report;
}

}  // namespace

std::optional<int> NiceFor(const Settings& settings, int submitted) {
  if (settings.propagate_prio_process == 0) return std::nullopt;
  if (settings.propagate_prio_process == 1) return submitted;
  return std::max(submitted, getpriority(PRIO_PROCESS, 0) + 1);
}

void AddTaskHook(std::string_view name, const std::string& program,
                 google::protobuf::RepeatedPtrField<TaskHook>& hooks) {
  if (program.empty()) return;
  TaskHook& hook = *hooks.Add();
  hook.set_name(std::string(name));
  hook.set_program(program);
}

Plan MakePlan(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site) {
  const Settings& settings = site.settings;
  Plan plan;
  plan.set_store_id(key.store_id);
  plan.set_job_id(key.job_id);
  plan.set_attempt(key.number);
  plan.set_node(site.node.name);
  plan.set_await_release(launch.await_release());
  plan.set_deadline(launch.deadline());
  plan.set_start_time(launch.job().status().start_time());
  plan.set_unkillable_seconds(settings.unkillable_step_timeout.count());
  plan.set_unkillable_program(settings.unkillable_step_program);
  plan.set_kill_wait_seconds(settings.kill_wait.count());
  const std::vector<std::string> environment = ScriptEnvironment(launch, site);
  FillTaskEnvironment(launch.job(), environment, plan);
  if (launch.has_script()) {
    plan.mutable_batch()->mutable_environment()->Add(environment.begin(), environment.end());
    FillBatch(launch, site, *plan.mutable_batch());
  }
  FillHook(settings.prolog, settings.prolog_timeout, *plan.mutable_prolog());
  plan.set_prolog_awaits_step(!launch.run_prolog() && !launch.has_script());
  FillHook(settings.epilog, settings.epilog_timeout, *plan.mutable_epilog());
  if (plan.prolog().programs_size() + plan.epilog().programs_size() > 0) {
    for (std::string& entry : HookEnvironment(launch.job(), site)) {
      plan.add_hook_environment(std::move(entry));
    }
  }
  return plan;
}

std::optional<Command> ToCommand(const v1::NodeOrder& order) {
  Command command;
  if (order.has_release()) command.set_release(true);
  if (order.has_suspended()) command.set_suspended(order.suspended());
  if (order.has_deadline()) command.set_deadline(order.deadline());
  if (order.has_notice()) command.set_notice(order.notice().substr(0, kMaxNoticeSize));
  if (order.has_terminate()) {
    std::string& why = *command.mutable_terminate();
    for (const auto& [cause, words] : kCauses) {
      if (cause == order.terminate().cause()) why = words;
    }
  }
  if (order.has_signal()) FillSignal(order.signal(), command);
  if (order.has_end_step()) FillEndStep(order.end_step(), *command.mutable_end_step());
  if (order.has_forget_step()) command.set_forget_step(order.forget_step());
  if (command.kind_case() == Command::KIND_NOT_SET) return std::nullopt;
  return command;
}

Report ToReport(const AttemptKey& key, const Progress& progress) {
  auto report = ReportAbout<Report>(key);
  report.set_phase(static_cast<Report::Phase>(progress.phase()));
  report.set_fault(static_cast<Report::Fault>(progress.fault()));
  report.set_detail(progress.detail());
  report.set_end_time(progress.end_time());
  report.set_leftover_processes(progress.leftover_processes());
  report.set_epilog_failed(progress.epilog_failed());
  report.set_unkillable(progress.unkillable());
  report.set_in_epilog(progress.in_epilog());
  report.set_timed_out(progress.timed_out());
  if (!progress.has_wait_status()) return report;
  FillExit(progress.wait_status(), *report.mutable_exit());
  CopyUsage(progress, *report.mutable_usage());
  return report;
}

v1::StepReport ToReport(const AttemptKey& key, const StepResult& result) {
  auto report = ReportAbout<v1::StepReport>(key);
  report.set_step(result.step());
  report.set_cause(static_cast<v1::StepReport::Cause>(result.cause()));
  report.set_end_time(result.end_time());
  if (!result.has_wait_status()) return report;
  FillExit(result.wait_status(), *report.mutable_exit());
  v1::Usage& usage = *report.mutable_usage();
  CopyUsage(result.usage(), usage);
  usage.set_total_rss_bytes(result.usage().total_rss_bytes());
  usage.set_max_rss_task(result.usage().max_rss_task());
  return report;
}

}  // namespace sluice::node
