#include "ctld/core/job_control.h"

#include <csignal>

#include "ctld/core/job_lifecycle.h"
#include "ctld/core/orders.h"
#include "ctld/core/targets.h"

namespace sluice::core {
namespace {

Status Unless(bool refused, Error error) { return refused ? Status(Refusal(error)) : Status(); }

Status CheckActive(const Job& job) {
  if (job.IsPending()) return Refusal(Error::kJobPending);
  return Unless(job.HasEnded(), Error::kJobCompleting);
}

void Changed(State& state, Job& job) {
  state.Touch(job);
  if (job.IsPending()) Reconsider(state, job);
}

void Cancel(State& state, const Caller& caller, Job& job) {
  job.status.set_cancelled_by(caller.uid);
  if (job.HasEnded()) return CancelRequeue(state, job);
  EndJob(state, job, {.reason = job.IsPending() ? job.status.reason() : ""});
}

// Deals out anew the places in the queue that a user's jobs of one kind have, so that nobody else's
// job is passed.
void MoveToTop(State& state, const std::vector<JobId>& chosen) {
  const PackedSpec& like = *state.jobs.at(chosen.front()).spec;
  std::vector<Job*> jobs;
  for (auto& [id, job] : state.jobs) {
    const PackedSpec& spec = *job.spec;
    if (job.IsPending() && job.status.priority() > 0 && spec.priority() == 0 &&
        spec.uid() == like.uid() && spec.partition() == like.partition() &&
        spec.account() == like.account() && spec.qos() == like.qos()) {
      jobs.push_back(&job);
    }
  }
  const auto place_of = [](const Job* job) {
    return std::pair(-int64_t{job->status.priority()},
                     job->notes.order() != 0 ? job->notes.order() : Raw(job->SubmissionId()));
  };
  std::ranges::sort(jobs, {}, place_of);
  std::vector<std::pair<int64_t, uint32_t>> places;
  std::ranges::transform(jobs, std::back_inserter(places), place_of);
  std::ranges::stable_sort(jobs, {}, [&](const Job* job) {
    return std::ranges::find(chosen, job->id) - chosen.begin();
  });

  int64_t ceiling = INT64_MAX;
  for (size_t i = 0; i < jobs.size(); ++i) {
    Job& job = *jobs[i];
    // Where priorities tie, the others step down, so that the change shows in squeue.
    const int64_t priority = std::max<int64_t>(std::min(-places[i].first, ceiling), 1);
    if (i < chosen.size()) ceiling = priority - 1;
    job.notes.set_priority_shift(job.notes.priority_shift() + priority - job.status.priority());
    job.notes.set_order(places[i].second);
    Changed(state, job);
  }
}

}  // namespace

v1::JobStatus::Hold HoldBy(const Caller& caller, const JobRecord& job, bool as_user) {
  if (caller.is_operator || (caller.Oversees(job) && caller.uid != job.spec->uid()))
    return as_user ? v1::JobStatus::HOLD_USER : v1::JobStatus::HOLD_ADMIN;
  return job.status.hold() == v1::JobStatus::HOLD_ADMIN ? v1::JobStatus::HOLD_ADMIN
                                                        : v1::JobStatus::HOLD_USER;
}

Status CheckRelease(const Caller& caller, const JobRecord& job) {
  if (job.status.hold() != v1::JobStatus::HOLD_ADMIN || caller.Oversees(job)) return {};
  return Refusal(Error::kAccessDenied).Hint("an operator put the job on hold");
}

Result<v1::JobOutcomes> SignalJobs(State& state, const Caller& caller,
                                   const v1::SignalRequest& request) {
  if (!request.has_signal() || request.signal() == SIGKILL) {
    return ActOnJobs(state, caller, request.filter(),
                     {.check =
                          [](const Job& job) {
                            return Unless(
                                job.HasEnded() && (job.IsDone() || !job.notes.run().requeue()),
                                Error::kJobCompleting);
                          },
                      .apply = [&](Job& job) { Cancel(state, caller, job); },
                      .tasks_apart = false,
                      .takes_waiting_components = false});
  }
  if (request.signal() < 0 || request.signal() > SIGRTMAX) {
    return Refusal(Error::kInvalidRequest).Hint("{} is not a signal", request.signal());
  }
  return ActOnJobs(state, caller, request.filter(),
                   {.check = CheckActive, .apply = [&](Job& job) {
                      v1::NodeOrder order = OrderFor(job);
                      order.mutable_signal()->set_signal(request.signal());
                      order.mutable_signal()->set_target(request.target());
                      SendToNodes(state, job, order);
                    }});
}

Result<v1::JobOutcomes> HoldJobs(State& state, const Caller& caller,
                                 const v1::HoldRequest& request) {
  return ActOnJobs(state, caller, request.filter(),
                   {.foreign = Error::kInvalidUser,
                    .check =
                        [](const Job& job) {
                          return Unless(job.HasEnded() && !job.notes.run().requeue(),
                                        Error::kJobFinished);
                        },
                    .apply =
                        [&](Job& job) {
                          HoldJob(job, HoldBy(caller, job, request.as_user()));
                          Changed(state, job);
                        }});
}

Result<v1::JobOutcomes> ReleaseJobs(State& state, const Caller& caller,
                                    const v1::JobFilter& filter) {
  return ActOnJobs(state, caller, filter,
                   {.foreign = Error::kInvalidUser,
                    .check =
                        [&](const Job& job) {
                          return job.HasEnded() && !job.notes.run().requeue()
                                     ? Refusal(Error::kJobFinished)
                                     : CheckRelease(caller, job);
                        },
                    .apply =
                        [&](Job& job) {
                          HoldJob(job, v1::JobStatus::HOLD_NONE);
                          Changed(state, job);
                        }});
}

Result<v1::JobOutcomes> RequeueJobs(State& state, const Caller& caller,
                                    const v1::RequeueRequest& request) {
  const auto check = [&](const Job& job) -> Status {
    if (job.IsPending()) return Refusal(Error::kJobPending);
    if (job.spec->kind() != v1::JobSpec::KIND_BATCH)
      return Refusal(Error::kDisabled, "Only batch jobs are accepted or processed");
    if (!MayRequeue(state.settings(), job))
      return Refusal(Error::kDisabled)
          .Hint("the job is not to be requeued (--no-requeue or JobRequeue=0)");
    if (job.status.array().has_task_ids())
      return Refusal(Error::kDisabled).Hint("these tasks never started; submit them again");
    return {};
  };
  return ActOnJobs(state, caller, request.filter(),
                   {.check = check, .apply = [&](Job& job) {
                      if (request.only_incomplete() && job.status.state() == v1::JOB_COMPLETED)
                        return;
                      if (request.hold())
                        HoldJob(job, HoldBy(caller, job, true), "job requeued in held state");
                      RequeueJob(state, job);
                    }});
}

Result<v1::JobOutcomes> SuspendJobs(State& state, const Caller& caller,
                                    const v1::JobFilter& filter) {
  return ActOnJobs(state, caller, filter,
                   {.check =
                        [&](const Job& job) {
                          return caller.Oversees(job) ? CheckActive(job)
                                                      : Refusal(Error::kAccessDenied);
                        },
                    .apply = [&](Job& job) { SuspendJob(state, job, false); }});
}

Result<v1::JobOutcomes> ResumeJobs(State& state, const Caller& caller,
                                   const v1::JobFilter& filter) {
  const auto check = [&](const Job& job) -> Status {
    if (!caller.Oversees(job)) return Refusal(Error::kAccessDenied);
    RETURN_IF_REFUSED(CheckActive(job));
    return Unless(!job.IsSuspended(), Error::kJobNotSuspended);
  };
  return ActOnJobs(state, caller, filter,
                   {.check = check, .apply = [&](Job& job) { ResumeJob(state, job); }});
}

Result<v1::JobOutcomes> TopJobs(State& state, const Caller& caller, const v1::JobFilter& filter) {
  const auto check = [&](const Job& job) -> Status {
    if (!caller.is_operator && !state.settings().scheduler_parameters.Has("enable_user_top")) {
      return Refusal(Error::kAccessDenied).Hint("SchedulerParameters lacks enable_user_top");
    }
    if (!job.IsPending()) return Refusal(Error::kJobNotPending);
    if (job.status.priority() == 0) return Refusal(Error::kDisabled).Hint("the job is held");
    return {};
  };
  std::vector<JobId> chosen;
  Result<v1::JobOutcomes> outcomes =
      ActOnJobs(state, caller, filter, {.check = check, .apply = [&](Job& job) {
                                          chosen.push_back(job.id);
                                          Changed(state, job);
                                        }});
  if (!chosen.empty()) MoveToTop(state, chosen);
  return outcomes;
}

Result<v1::JobOutcomes> NotifyJobs(State& state, const Caller& caller,
                                   const v1::NotifyRequest& request) {
  constexpr size_t kMaxNotice = 4096;
  return ActOnJobs(
      state, caller, request.filter(),
      {.foreign = Error::kInvalidUser,
       .check = [](const Job& job) { return Unless(!job.IsActive(), Error::kDisabled); },
       .apply =
           [&](Job& job) {
             v1::NodeOrder order = OrderFor(job);
             order.set_notice(request.message().substr(0, kMaxNotice));
             SendToNodes(state, job, order);
           }});
}

}  // namespace sluice::core
