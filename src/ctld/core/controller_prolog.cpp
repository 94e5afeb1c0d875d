#include "ctld/core/controller_prolog.h"

#include <ranges>

#include "common/job/file_pattern.h"
#include "common/job/job_variables.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/orders.h"

namespace sluice::core {
namespace {

constexpr uint32_t kMaxRequeues = 5;

int WaitStatus(const v1::ExitStatus& exit) { return exit.code() << 8 | exit.signal(); }

Variables Describe(const State& state, const Job& job, std::string_view context) {
  const v1::Job whole = MessageOf(job);
  const v1::JobSpec& spec = whole.spec();
  Variables out;
  AddJobIdentity(whole, state.settings(), out);
  out.Set("SLURM_SCRIPT_CONTEXT", context);
  out.Set("SLURM_JOB_USER", spec.user());
  out.Set("SLURM_JOB_UID", spec.uid());
  out.Set("SLURM_JOB_GID", spec.gid());
  out.Set("SLURM_JOB_GROUP", spec.group());
  out.Set("SLURM_JOB_WORK_DIR", spec.work_dir());
  out.Set("SLURM_JOB_RESTART_COUNT", job.status.restarts());
  out.SetText("SLURM_JOB_COMMENT", spec.comment());
  out.SetText("SLURM_JOB_EXTRA", spec.extra());
  out.SetText("SLURM_JOB_CONSTRAINTS", spec.constraint());
  out.SetText("SLURM_JOB_LICENSES", spec.licenses());
  out.SetText("SLURM_WCKEY", spec.wckey());
  if (HasScript(job)) {
    out.Set("SLURM_JOB_STDIN", ExpandFilePattern(StdinPattern(whole), whole));
    out.Set("SLURM_JOB_STDOUT", ExpandFilePattern(StdoutPattern(whole), whole));
    out.Set("SLURM_JOB_STDERR", ExpandFilePattern(StderrPattern(whole), whole));
  }
  return out;
}

Errand PrologErrand(const Job& job) {
  return {.kind = Errand::Kind::kProlog, .job = job.id, .attempt = job.status.restarts()};
}

// The nodes have not heard of the job, so they have nothing to prove.
void ReleaseUnlaunched(State& state, Job& job) {
  for (int share = 0; job.HasEnded() && share < job.status.shares_size(); ++share) {
    if (!job.status.shares(share).released()) ReleaseShare(state, job, share);
  }
}

void Launch(State& state, Job& job) {
  job.status.clear_reason();
  state.Touch(job);
  SendLaunches(state, job, 0, job.status.shares_size());
  if (!job.IsSuspended()) return;
  v1::NodeOrder order = OrderFor(job);
  order.set_suspended(true);
  SendToNodes(state, job, order);
}

}  // namespace

void BeginControllerProlog(State& state, Job& job) {
  const Settings& settings = state.settings();
  if (settings.prolog_slurmctld.empty()) return;
  job.notes.mutable_run()->set_awaits_controller_prolog(true);
  job.status.set_reason("Prolog");
  Errand& errand = state.effects.errands.emplace_back(PrologErrand(job));
  errand.programs = settings.prolog_slurmctld;
  errand.environment = Describe(state, job, "prolog_slurmctld").Entries();
  errand.timeout = settings.prolog_timeout;
}

void ResumeControllerProlog(State& state, Job& job) {
  if (!job.notes.run().awaits_controller_prolog()) return;
  if (job.IsActive() && !state.settings().prolog_slurmctld.empty())
    return BeginControllerProlog(state, job);
  ControllerPrologEnded(state, job.id, job.status.restarts(), {});
}

void AbortControllerProlog(State& state, const Job& job) {
  if (job.notes.run().awaits_controller_prolog())
    state.effects.errands.push_back(PrologErrand(job));
}

void ControllerPrologEnded(State& state, JobId id, uint32_t attempt, const Status& outcome) {
  Job* job = state.FindJob(id);
  if (job == nullptr || job->status.restarts() != attempt ||
      !job->notes.run().awaits_controller_prolog()) {
    return;
  }
  job->notes.mutable_run()->clear_awaits_controller_prolog();
  state.Touch(*job);
  if (!outcome.ok() && job->IsActive()) {
    state.Warn("job {}: {}", Label(*job), outcome.refusal().message());
    job->status.set_system_comment(outcome.refusal().message());
    const bool requeue = MayRequeue(state.settings(), *job);
    if (requeue && attempt >= kMaxRequeues)
      HoldJob(*job, v1::JobStatus::HOLD_USER, "JobHoldMaxRequeue");
    EndJob(state, *job,
           {requeue ? v1::JOB_REQUEUED : v1::JOB_CANCELLED, "JobLaunchFailure",
            v1::NodeOrder::Terminate::CAUSE_NODE_FAILURE, requeue});
  }
  if (AwaitsControllerProlog(state, *job)) return;
  const std::vector<JobId> components = ComponentsOf(state, *job);
  for (const JobId component : std::views::reverse(components)) {
    Job& part = state.jobs.at(component);
    part.IsActive() ? Launch(state, part) : ReleaseUnlaunched(state, part);
  }
}

bool AwaitsControllerProlog(const State& state, const JobRecord& job) {
  if (!job.status.has_het()) return job.notes.run().awaits_controller_prolog();
  return std::ranges::any_of(ComponentsOf(state, job), [&](JobId id) {
    return state.jobs.at(id).notes.run().awaits_controller_prolog();
  });
}

void RunControllerEpilog(State& state, const Job& job) {
  const Settings& settings = state.settings();
  if (settings.epilog_slurmctld.empty()) return;
  Variables variables = Describe(state, job, "epilog_slurmctld");
  const v1::ExitStatus& exit = job.status.exit();
  variables.Set("SLURM_JOB_EXIT_CODE", WaitStatus(exit));
  variables.Set("SLURM_JOB_EXIT_CODE2", fmt::format("{}:{}", exit.code(), exit.signal()));
  variables.Set("SLURM_JOB_DERIVED_EC", WaitStatus(job.status.derived_exit()));
  state.effects.errands.push_back({.kind = Errand::Kind::kEpilog,
                                   .programs = settings.epilog_slurmctld,
                                   .environment = variables.Entries(),
                                   .timeout = settings.epilog_timeout,
                                   .job = job.id});
}

}  // namespace sluice::core
