#include "ctld/core/step_control.h"

#include <algorithm>
#include <csignal>

#include "ctld/core/orders.h"
#include "ctld/core/step_lifecycle.h"
#include "ctld/core/targets.h"

namespace sluice::core {
namespace {

Result<std::vector<JobId>> OwnJobsWithStep(const State& state, const Caller& caller,
                                           const v1::StepRef& reference) {
  ASSIGN_OR_RETURN(std::vector<JobId> jobs, JobsWithStep(state, reference));
  if (!std::ranges::all_of(jobs, [&](JobId id) { return caller.MayActOn(state.jobs.at(id)); }))
    return Refusal(Error::kAccessDenied);
  return jobs;
}

}  // namespace

Result<std::vector<JobId>> JobsWithStep(const State& state, const v1::StepRef& reference) {
  ASSIGN_OR_RETURN(const JobFilter::Reference parsed, JobFilter::Reference::Parse(reference.job()));
  // The last task of an array has the array's own id, and its steps are known by that.
  const Job* own = parsed.tasks ? nullptr : state.FindJob(parsed.id);
  std::vector<JobId> jobs =
      own != nullptr && own->InArray() ? std::vector{own->id} : RecordsOf(state, parsed);
  const bool waits = !jobs.empty() && state.jobs.at(jobs.front()).IsPending();
  const bool is_known = !jobs.empty();
  const std::string& step = reference.step();
  std::erase_if(jobs, [&](JobId id) {
    const Job& job = state.jobs.at(id);
    return step.empty() ? !job.IsActive() : FindStep(job, step) == nullptr;
  });
  if (!jobs.empty()) return jobs;
  if (!is_known || !step.empty()) return Refusal(Error::kInvalidJobId);
  return Refusal(waits ? Error::kJobPending : Error::kJobCompleting);
}

Status SignalStep(State& state, const Caller& caller, const v1::SignalStepRequest& request) {
  if (request.signal() < 0 || request.signal() > SIGRTMAX || request.step().step().empty())
    return Refusal(Error::kInvalidRequest).Hint("the request needs a step and a signal");
  ASSIGN_OR_RETURN(const std::vector<JobId> jobs, OwnJobsWithStep(state, caller, request.step()));
  for (const JobId id : jobs) {
    Job& job = state.jobs.at(id);
    v1::Step& step =
        *std::ranges::find(*job.status.mutable_steps(), request.step().step(), &v1::Step::id);
    v1::NodeOrder order = OrderFor(job);
    order.mutable_signal()->set_signal(request.signal());
    if (step.shares().empty()) {
      order.mutable_signal()->set_target(v1::SignalRequest::TARGET_BATCH);
      SendToNodes(state, job, order);
    } else if (request.signal() != SIGKILL) {
      order.mutable_signal()->set_step(step.id());
      SendToStep(state, step, order);
    } else {
      step.set_cancelled_by(caller.uid);
      EndStep end;
      end.set_step(step.id());
      OrderEnd(state, job, end);
    }
  }
  return {};
}

Status UpdateStep(State& state, const Caller& caller, const v1::UpdateStepRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<JobId> jobs, OwnJobsWithStep(state, caller, request.step()));
  const std::string& named = request.step().step();
  for (const JobId id : jobs) {
    Job& job = state.jobs.at(id);
    for (v1::Step& step : *job.status.mutable_steps()) {
      if (!step.shares().empty() && (named.empty() || step.id() == named))
        step.set_time_limit(request.time_limit() == kUnlimited ? 0 : request.time_limit());
    }
    state.Touch(job);
  }
  return {};
}

}  // namespace sluice::core
