#include "noded/launch/plan.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "common/config/conf_reader.h"
#include "common/job/file_pattern.h"
#include "noded/shepherd/shepherd.h"

namespace sluice::node {
namespace {

using Report = v1::AttemptReport;
using Terminate = v1::NodeOrder::Terminate;

constexpr std::pair<Terminate::Cause, std::string_view> kCauses[] = {
    {Terminate::CAUSE_CANCELLED, "DUE to SIGNAL Terminated"},
    {Terminate::CAUSE_TIME_LIMIT, kDueToTimeLimit},
    {Terminate::CAUSE_REQUEUE, "DUE TO JOB REQUEUE"},
    {Terminate::CAUSE_NODE_FAILURE, "DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS"},
    {Terminate::CAUSE_PREEMPTION, "DUE TO PREEMPTION"},
};

constexpr size_t kMaxNoticeSize = 16'384;

static_assert(+Progress::READY == +Report::PHASE_READY &&
              +Progress::ENDED == +Report::PHASE_ENDED && +Progress::CLEAN == +Report::PHASE_CLEAN);
static_assert(+Progress::PROLOG == +Report::FAULT_PROLOG &&
              +Progress::LAUNCH == +Report::FAULT_LAUNCH &&
              +Progress::JOB_FILES == +Report::FAULT_JOB_FILES &&
              +Progress::LOST == +Report::FAULT_LOST);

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
  for (std::string& entry : ScriptEnvironment(launch, site))
    batch.add_environment(std::move(entry));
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
  if (settings.propagate_prio_process == 1) batch.set_nice(spec.process_priority());
  if (settings.propagate_prio_process == 2) {
    batch.set_nice(std::max(spec.process_priority(), getpriority(PRIO_PROCESS, 0) + 1));
  }
  if (spec.login_environment()) batch.set_login_timeout_seconds(settings.get_env_timeout.count());
}

}  // namespace

Plan MakePlan(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site) {
  const Settings& settings = site.settings;
  Plan plan;
  plan.set_store_id(key.store_id);
  plan.set_job_id(key.job_id);
  plan.set_attempt(key.number);
  plan.set_node(site.node.name);
  plan.set_await_release(launch.await_release());
  plan.set_deadline(launch.deadline());
  plan.set_kill_wait_seconds(settings.kill_wait.count());
  if (launch.job().status().batch_host() == site.node.name)
    FillBatch(launch, site, *plan.mutable_batch());
  if (launch.run_prolog())
    FillHook(settings.prolog, settings.prolog_timeout, *plan.mutable_prolog());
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
  if (order.signal().target() == v1::SignalRequest::TARGET_BATCH)
    command.set_signal_script(order.signal().signal());
  if (order.signal().target() == v1::SignalRequest::TARGET_ALL)
    command.set_signal_all(order.signal().signal());
  if (command.kind_case() == Command::KIND_NOT_SET) return std::nullopt;
  return command;
}

Report ToReport(const AttemptKey& key, const Progress& progress) {
  Report report;
  report.mutable_attempt()->set_job_id(key.job_id);
  report.mutable_attempt()->set_number(key.number);
  report.set_store_id(key.store_id);
  report.set_phase(static_cast<Report::Phase>(progress.phase()));
  report.set_fault(static_cast<Report::Fault>(progress.fault()));
  report.set_detail(progress.detail());
  report.set_end_time(progress.end_time());
  report.set_leftover_processes(progress.leftover_processes());
  report.set_epilog_failed(progress.epilog_failed());
  report.set_timed_out(progress.timed_out());
  if (!progress.has_wait_status()) return report;

  const int status = progress.wait_status();
  report.mutable_exit()->set_code(WEXITSTATUS(status));
  report.mutable_exit()->set_signal(WTERMSIG(status));
  v1::Usage& usage = *report.mutable_usage();
  usage.set_user_cpu_microseconds(progress.user_cpu_microseconds());
  usage.set_system_cpu_microseconds(progress.system_cpu_microseconds());
  usage.set_max_rss_bytes(progress.max_rss_bytes());
  usage.set_read_bytes(progress.read_bytes());
  usage.set_written_bytes(progress.written_bytes());
  usage.set_major_faults(progress.major_faults());
  return report;
}

}  // namespace sluice::node
