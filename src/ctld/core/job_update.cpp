#include "ctld/core/job_update.h"

#include "ctld/core/admission.h"
#include "ctld/core/dependency.h"
#include "ctld/core/job_control.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/limits.h"
#include "ctld/core/membership.h"
#include "ctld/core/queueing.h"
#include "ctld/core/roster.h"
#include "ctld/core/targets.h"

namespace sluice::core {
namespace {

using Spec = v1::JobSpec;

constexpr const char* kBoostQos = "boost";

// These say what was submitted, and by whom.
bool TouchesFixedFields(const Spec& changes) {
  return changes.has_uid() || changes.has_gid() || changes.has_user() || changes.has_group() ||
         changes.has_array() || changes.has_command() || !changes.arguments().empty() ||
         !changes.limits().empty() || changes.has_submit_line() || changes.has_submit_dir() ||
         changes.has_submit_host() || changes.has_submit_session();
}

// Without the fields that have no bearing on where or whether the job can run, which are those that
// may change after it has started.
Spec SchedulingPart(Spec changes) {
  for (const auto clear :
       {&Spec::clear_name, &Spec::clear_comment, &Spec::clear_extra, &Spec::clear_wckey,
        &Spec::clear_mail_events, &Spec::clear_mail_user, &Spec::clear_requeue,
        &Spec::clear_no_kill, &Spec::clear_nice, &Spec::clear_priority, &Spec::clear_hold,
        &Spec::clear_time_limit, &Spec::clear_warning}) {
    (changes.*clear)();
  }
  return changes;
}

Result<std::optional<uint32_t>> NewTimeLimit(const Caller& caller, const Job& job,
                                             const v1::UpdateJobsRequest& request) {
  const v1::JobStatus& status = job.status;
  int64_t limit = 0;
  if (request.changes().has_time_limit()) {
    limit = request.changes().time_limit() == 0 ? kUnlimited : request.changes().time_limit();
  } else if (request.has_time_limit_change()) {
    limit = int64_t{status.time_limit()} + request.time_limit_change();
    if (status.time_limit() == kUnlimited)
      return Refusal(Error::kInvalidTimeLimit).Hint("the job has no time limit to change");
  } else if (request.has_end_time()) {
    if (!job.IsActive()) return Refusal(Error::kJobNotRunning);
    limit = (std::clamp<int64_t>(request.end_time(), 0, INT64_MAX / 2) - status.start_time() -
             status.seconds_suspended() + 59) /
            60;
  } else {
    return std::optional<uint32_t>();
  }
  if (limit < 1 || limit > kUnlimited) return Refusal(Error::kInvalidTimeLimit);
  if (limit > status.time_limit() && !caller.Oversees(job)) {
    return Refusal(Error::kAccessDenied).Hint("only an operator may lengthen a time limit");
  }
  return std::optional<uint32_t>(limit);
}

Status CheckPriorityChange(const Caller& caller, const Job& job,
                           const v1::UpdateJobsRequest& request, const SiteTerms& site) {
  const Spec& changes = request.changes();
  if (caller.is_operator) return {};
  if (request.has_admin_comment() || request.has_site_factor() || request.reset_accrue_time())
    return Refusal(Error::kAccessDenied);
  if ((!site.sets_nice && changes.has_nice() && changes.nice() < std::min(job.spec->nice(), 0)) ||
      (!site.sets_priority && changes.priority() > job.status.priority())) {
    return Refusal(Error::kAccessDenied).Hint("only an operator may raise a priority");
  }
  return changes.has_hold() && !changes.hold() ? CheckRelease(caller, job) : Status();
}

// The job as it would be after the update.
Result<JobRecord> Revise(const State& state, const Caller& caller, const Job& job,
                         const v1::UpdateJobsRequest& request, const SiteTerms& site,
                         bool boost = false) {
  const Spec& changes = request.changes();
  if (job.HasEnded()) return Refusal(Error::kJobFinished);
  if (request.has_array_throttle() && !job.InArray())
    return Refusal(Error::kInvalidArray).Hint("the job is not an array");
  RETURN_IF_REFUSED(CheckPriorityChange(caller, job, request, site));
  ASSIGN_OR_RETURN(const std::optional<uint32_t> time_limit, NewTimeLimit(caller, job, request));
  const bool reschedules = SchedulingPart(changes).ByteSizeLong() > 0;
  if (reschedules && !job.IsPending()) return Refusal(Error::kJobNotPending);

  JobRecord revised = job;
  Spec spec = job.spec->Unpack();
  spec.MergeFrom(changes);
  if (changes.has_min_nodes() && !changes.has_max_nodes()) spec.clear_max_nodes();
  if (time_limit) spec.set_time_limit(*time_limit);
  if (request.has_admin_comment()) revised.status.set_admin_comment(request.admin_comment());
  if (request.has_site_factor()) revised.notes.set_site_factor(request.site_factor());
  if (site.admin_comment) revised.status.set_admin_comment(*site.admin_comment);
  if (site.site_factor) revised.notes.set_site_factor(*site.site_factor);
  if (request.reset_accrue_time()) revised.notes.set_accrue_reset_time(ToUnix(state.now));
  if (changes.has_hold() || changes.has_priority()) {
    const bool held = changes.has_hold() ? changes.hold() : changes.priority() == 0;
    revised.status.set_hold(held ? HoldBy(caller, job, false) : v1::JobStatus::HOLD_NONE);
    if (held && site.sets_priority) revised.status.set_hold(v1::JobStatus::HOLD_ADMIN);
    revised.notes.clear_hold_reason();
    if (spec.priority() == 0) spec.clear_priority();
  }
  if (changes.has_qos()) revised.status.set_boosted(boost);
  if (changes.has_begin_time()) revised.notes.clear_not_before();
  RETURN_IF_REFUSED(CheckFields(spec));
  if (job.IsPending() && (reschedules || time_limit)) {
    std::vector<std::string> hints;
    RETURN_IF_REFUSED(Admit(state, caller, Occasion::kUpdate, spec, revised, hints));
  }
  if (changes.has_dependency())
    RETURN_IF_REFUSED(SetDependency(state, changes.dependency(), revised));
  revised.spec = std::make_shared<const PackedSpec>(spec);
  if (reschedules) {
    RETURN_IF_REFUSED(
        CheckSubmitLimits(state, RegimeOf(state, revised), job.tally.submitted, job.tally.regime));
  }
  return revised;
}

void SetThrottle(State& state, const Job& job, uint32_t throttle) {
  Array& array = state.arrays.at(job.SubmissionId());
  if (array.throttle == throttle) return;
  for (const JobId id : RecordsOf(state, {job.SubmissionId()})) {
    Job& member = state.jobs.at(id);
    member.status.mutable_array()->set_throttle(throttle);
    state.Touch(member);
  }
  array.throttle = throttle;
  ApplyThrottle(state, array);
  state.planner->Invalidate();
}

void Update(State& state, Job& job, JobRecord revised, const v1::UpdateJobsRequest& request) {
  const bool new_limit =
      revised.spec->time_limit() != job.spec->time_limit() || request.changes().has_time_limit();
  // A singleton that waits for this job may now have another name.
  WakeDependents(state, job);
  {
    const Relisting relisting(state, job);
    static_cast<JobRecord&>(job) = std::move(revised);
  }
  if (request.has_array_throttle()) SetThrottle(state, job, request.array_throttle());
  if (job.IsPending()) return Reconsider(state, job);
  if (new_limit) SetTimeLimit(state, job, job.spec->time_limit());
}

}  // namespace

Result<v1::JobOutcomes> UpdateJobs(State& state, const Caller& caller,
                                   const v1::UpdateJobsRequest& request) {
  return ApplyUpdate(state, caller, {request});
}

Result<v1::JobOutcomes> ApplyUpdate(State& state, const Caller& caller,
                                    const FilteredUpdate& update) {
  const v1::UpdateJobsRequest& request = update.request;
  if (TouchesFixedFields(request.changes())) {
    return Refusal(Error::kNotSupported)
        .Hint("a job's owner, script, array and origin cannot be changed");
  }
  const auto check = [&](const Job& job) -> Status {
    RETURN_IF_REFUSED(Revise(state, caller, job, request, update.terms));
    return {};
  };
  const auto apply = [&](Job& job) {
    Result<JobRecord> revised = Revise(state, caller, job, request, update.terms);
    // What held for a range of tasks can fail for one of them: it may be made to wait for itself.
    if (revised.ok()) return Update(state, job, *std::move(revised), request);
    if (job.IsPending()) Reconsider(state, job);
  };
  return ActOnJobs(state, caller, request.filter(), {Error::kInvalidUser, check, apply});
}

Result<v1::JobOutcomes> BoostJobs(State& state, const Caller& caller, const v1::JobFilter& filter) {
  v1::UpdateJobsRequest request;
  request.mutable_changes()->set_qos(kBoostQos);
  const auto revise = [&](const Job& job) -> Result<JobRecord> {
    if (BookOf(state).FindQos(kBoostQos) == nullptr)
      return Refusal(Error::kInvalidQos).Hint("this cluster has no QOS named {}", kBoostQos);
    // Whether or not QOS are enforced.
    const v1::Association* association = RegimeOf(state, job).association;
    if (!caller.is_operator &&
        (association == nullptr ||
         std::ranges::count(association->effective().qos(), kBoostQos) == 0)) {
      return Refusal(Error::kInvalidQos)
          .Hint("{} does not have the QOS {} in the job's account", job.spec->user(), kBoostQos);
    }
    return Revise(state, caller, job, request, {}, true);
  };
  const auto check = [&](const Job& job) -> Status {
    RETURN_IF_REFUSED(revise(job));
    return {};
  };
  const auto apply = [&](Job& job) {
    if (Result<JobRecord> revised = revise(job); revised.ok())
      return Update(state, job, *std::move(revised), request);
    if (job.IsPending()) Reconsider(state, job);
  };
  return ActOnJobs(state, caller, filter, {.check = check, .apply = apply});
}

}  // namespace sluice::core
