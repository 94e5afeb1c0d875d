#include <sys/wait.h>

#include <csignal>
#include <thread>
#include <tuple>
#include <utility>

#include "cli/commands/commands.h"
#include "cli/options/selection.h"
#include "cli/steps/allocation.h"
#include "cli/steps/child.h"
#include "cli/steps/step_launch.h"
#include "cli/steps/task_tally.h"
#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

// Once the tasks have ended, the controller's answer only helps the next srun.
constexpr Duration kPatienceAfterStep{2};
constexpr std::chrono::milliseconds kPauseAfterBreak{50};

Verdict FindJob(StepPlan& plan, Client& client) {
  const std::string& id = plan.overall.job_id;
  const auto name = ParseJobName(id);
  if (!name || !name->step.empty()) return NotANumber({"jobid", id});
  const auto unusable = [&id](const Verdict& why) {
    return why + Verdict::Plain(
                     "{}: Check SLURM_JOB_ID environment variable. Expired or invalid "
                     "job {}",
                     ProgramName(), id);
  };
  const auto unconfirmed = [&](const Refusal& refusal) {
    return unusable(Verdict::Failed(fmt::format("Unable to confirm allocation for job {}: ", id),
                                    refusal, true));
  };
  v1::ListJobsRequest request;
  *request.mutable_filter()->add_jobs() = name->ref;
  request.set_all_partitions(true);
  const auto list = client.ListJobs(request);
  if (!list.ok()) return unconfirmed(list.refusal());
  for (const v1::Job* job : list->jobs) {
    // An array's id is also that of one of its tasks, which is the one meant.
    const bool other_task =
        job->status().has_array() && name->ref.tasks().empty() && job->id() != name->ref.id();
    if (!other_task) plan.jobs.push_back(*job);
  }
  if (plan.jobs.empty()) return unconfirmed(Refusal(Error::kInvalidJobId));
  if (!plan.jobs.front().status().has_het()) plan.jobs.resize(1);
  const v1::Job& job = plan.jobs.front();
  if (job.status().state() == v1::JOB_PENDING) return unconfirmed(Refusal(Error::kJobPending));
  if (IsFinal(job.status().state()))
    return unusable(Verdict::Error("Slurm job {} has expired", id));
  plan.inside_job =
      Variable("SLURM_JOB_ID") == std::to_string(job.id()) || Variable("SLURM_JOBID") == id;
  return {};
}

// A call that breaks while the step waits is made again.
Status AskForStep(const v1::CreateStepRequest& request, Client& client,
                  const Feed<v1::CreateStepReply>::Put& put) {
  while (true) {
    bool granted = false;
    Status status = client.Stream(kCreateStep, request, [&](const v1::CreateStepReply& reply) {
      granted = !reply.granted().empty();
      put(reply);
    });
    if (granted) return {};
    if (!status.ok() && status.refusal().error() != Error::kUnreachable) return status;
    std::this_thread::sleep_for(kPauseAfterBreak);
  }
}

Verdict CreateStep(const StepPlan& plan, SignalQueue& signals, Client& client,
                   std::vector<v1::Access>& granted, bool& waited) {
  v1::CreateStepRequest request;
  RETURN_IF_REFUSED(RequestFor(plan, request));
  const JobOptions& options = plan.overall;
  const uint32_t job = plan.components.front().job.id();
  const std::string lead = fmt::format("Unable to create step for job {}: ", job);
  const Instant deadline = options.immediate ? Now() + *options.immediate : kNever;
  Feed<v1::CreateStepReply> feed(
      client, [request](Client& own, const auto& put) { return AskForStep(request, own, put); });
  while (true) {
    AwaitReadable({feed.fd(), signals.fd()}, waited ? deadline : kNever);
    const auto item = feed.Take();
    if (!item) {
      if (AnyInterrupts(signals.Take())) return Verdict::Error("{}Cancelled while it waited", lead);
      if (waited && Now() >= deadline) return TooBusy(lead);
      continue;
    }
    if (!item->ok()) {
      if (item->refusal().error() == Error::kNodesBusy) return TooBusy(lead);
      return WithErrorStatus(Verdict::Failed(lead, item->refusal(), true));
    }
    const v1::CreateStepReply& reply = **item;
    granted.assign(reply.granted().begin(), reply.granted().end());
    if (!granted.empty()) return {};
    if (std::exchange(waited, true) || options.quiet || options.immediate) continue;
    Say(fmt::format("Job {} step creation temporarily disabled, retrying ({})", job,
                    Describe(Error::kNodesBusy).message));
    // Unlike other hints, these go to a job's output file too: that is where people look.
    for (const std::string& line : reply.waiting()) Say("hint: " + line);
  }
}

// --prolog or --epilog. As in Slurm, its status does not count.
void RunBeside(const std::string& program, const StepPlan& plan, const StepLayout& layout,
               const Settings& settings) {
  if (program.empty() || EqualsIgnoringCase(program, "none")) return;
  const StepComponent& first = plan.components.front();
  const std::string& here = first.options.spec.submit_dir();
  ChildProgram child{.path = FindProgram(program, here).value_or(program),
                     .arguments = first.command,
                     .environment = StepEnvironment(plan, 0, layout, settings),
                     .work_dir = here};
  child.arguments.insert(child.arguments.begin(), program);
  const auto pid = StartChild(std::move(child));
  if (pid.ok()) {
    waitpid(*pid, nullptr, 0);
  } else {
    Verdict(pid.refusal()).Report();
  }
}

// Leaves what the step had free for the next one, if the controller can be reached.
void LetGo(const StepPlan& plan, const StepLayout& layout, bool cancel, const Client& client) {
  Client hurried = client.Another();
  hurried.Hurry(kPatienceAfterStep);
  for (const StepComponent& component : plan.components) {
    v1::SignalStepRequest request;
    *request.mutable_step()->mutable_job() = RefToOnly(component.job);
    request.mutable_step()->set_step(layout.step_id());
    request.set_signal(SIGKILL);
    if (cancel) std::ignore = hurried.Call(kSignalStep, request);
    if (!plan.owns_job && !hurried.Call(kWaitStep, request.step()).ok()) return;
  }
}

// `exit` is left alone unless the tasks were launched.
Verdict RunStep(const StepPlan& plan, const Settings& settings, SignalQueue& signals,
                Client& client, v1::ExitStatus& exit) {
  std::vector<v1::Access> granted;
  bool waited = false;
  RETURN_IF_REFUSED(CreateStep(plan, signals, client, granted, waited));
  ASSIGN_OR_RETURN(const StepLayout layout, StepLayout::Of(granted));
  const JobOptions& options = plan.overall;
  if (waited && !options.quiet) Say("Step created for StepId=" + layout.Name());
  if (options.verbose) {
    Say(fmt::format("launching StepId={} on {}, {} tasks", layout.Name(), layout.Hostlist(),
                    layout.tasks));
  }
  StepLaunch launch(plan, layout, settings);
  if (Verdict prepared = launch.Prepare(client); !prepared.ok()) {
    LetGo(plan, layout, true, client);
    return WithErrorStatus(std::move(prepared));
  }
  RunBeside(options.prolog.value_or(settings.srun_prolog), plan, layout, settings);
  const auto describe = [&launch](size_t part, node::Visit& visit) {
    launch.Describe(part, *visit.mutable_launch());
  };
  const StepEnd end = RunSession(granted, layout, describe, launch.session(), signals, client);
  LetGo(plan, layout, end.needs_cancelling, client);
  RunBeside(options.epilog.value_or(settings.srun_epilog), plan, layout, settings);
  exit = end.exit;
  return Verdict::Exit(ShellStatus(exit));
}

}  // namespace

Verdict Srun(Words words, Client& client) {
  StepPlan plan;
  RETURN_IF_REFUSED(ReadSrunWords(words, plan));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  RETURN_IF_REFUSED(CheckClusters(plan.overall.clusters, client));
  plan.owns_job = plan.overall.job_id.empty() || plan.overall.test_only;
  if (!plan.owns_job) RETURN_IF_REFUSED(WithErrorStatus(FindJob(plan, client)));
  RETURN_IF_REFUSED(PlanComponents(*settings, plan));
  std::vector<JobOptions> components;
  for (const StepComponent& component : plan.components) components.push_back(component.options);
  if (plan.overall.test_only) return EstimateStart(SubmissionOf(components), client);

  SignalQueue signals = StepSignals();
  v1::ExitStatus exit;
  exit.set_code(1);
  if (!plan.owns_job) return RunStep(plan, *settings, signals, client, exit);

  Allocation allocation(SubmissionOf(components), client);
  RETURN_IF_REFUSED(allocation.AwaitStart(plan.overall, signals));
  plan.jobs = allocation.jobs();
  for (size_t i = 0; i < plan.components.size(); ++i) plan.components[i].job = plan.jobs.at(i);
  Verdict verdict = RunStep(plan, *settings, signals, client, exit);
  allocation.Relinquish(exit);
  return verdict;
}

}  // namespace sluice::cli
