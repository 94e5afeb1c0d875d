// The Steps service.
#include "ctld/core/attendance.h"
#include "ctld/core/het_job.h"
#include "ctld/core/step_control.h"
#include "ctld/core/tickets.h"
#include "ctld/rpc/submitting.h"

namespace sluice::rpc {
namespace {

void DropWhenGone(Backend& backend, JobId job, const CallPtr& call) {
  call->WhenOver([&backend, job, weak = std::weak_ptr(call)] {
    backend.engine.Post([job, weak](Turn& turn) {
      if (const CallPtr gone = weak.lock()) turn.step_calls().Drop(turn, job, gone.get());
    });
  });
}

void Attend(Backend& backend, Turn& turn, const Request& request, JobId id,
            v1::SubmitReply submitted) {
  const Result<core::Job*> job = core::FindAllocation(turn.state(), request.caller, id);
  if (!job.ok()) return Answer(turn, request.call, Status(job.refusal()));
  turn.step_calls().Attend(turn, **job, request.call, std::move(submitted));
  DropWhenGone(backend, (*job)->id, request.call);
}

Status ServeAllocate(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto message, request.Parse<v1::AllocateRequest>());
  if (!message.has_submission()) {
    backend.engine.Post([&backend, request, id = JobId{message.job_id()}](Turn& turn) {
      Attend(backend, turn, request, id, {});
    });
    return {};
  }
  if (message.submission().spec().kind() == v1::JobSpec::KIND_BATCH)
    return Refusal(Error::kInvalidRequest).Hint("a batch job is submitted with Jobs.Submit");
  return PostSubmission(backend, request, std::move(*message.mutable_submission()),
                        [&backend, request](Turn& turn, core::Submission submission) {
                          const Result<v1::SubmitReply> reply =
                              core::Submit(turn.state(), request.caller, std::move(submission));
                          if (!reply.ok()) return Answer(turn, request.call, reply);
                          Attend(backend, turn, request, JobId{reply->job_id()}, *reply);
                        });
}

Status ServeCreate(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto message, request.Parse<v1::CreateStepRequest>());
  backend.engine.Post([&backend, request, message = std::move(message)](Turn& turn) mutable {
    const std::optional<JobId> waits_in = turn.step_calls().Create(
        turn, {request.call, request.caller, std::move(message), &backend.signing_key});
    if (waits_in) DropWhenGone(backend, *waits_in, request.call);
  });
  return {};
}

Status ServeWaitStep(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto reference, request.Parse<v1::StepRef>());
  backend.engine.Post([&backend, request, reference](Turn& turn) {
    const Result<std::vector<JobId>> jobs = core::JobsWithStep(turn.state(), reference);
    if (!jobs.ok() || reference.step().empty()) return Answer(turn, request.call, Status());
    const core::Job& job = turn.state().jobs.at(jobs->front());
    if (!request.caller.MayActOn(job))
      return Answer(turn, request.call, Status(Refusal(Error::kAccessDenied)));
    turn.step_calls().AwaitStep(core::LeaderOf(job), reference.step(), request.call);
    DropWhenGone(backend, core::LeaderOf(job), request.call);
  });
  return {};
}

Status ServeReach(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto message, request.Parse<v1::ReachRequest>());
  backend.engine.Post([&backend, request, message](Turn& turn) {
    Result<v1::AccessList> list = core::Reach(turn.state(), request.caller, message);
    if (!list.ok()) return Answer(turn, request.call, std::move(list));
    ThenRead(backend, turn, request.call, [&backend, request, list = *std::move(list)]() mutable {
      for (v1::Access& access : *list.mutable_items())
        access.set_signature(backend.signing_key.Sign(access.ticket()));
      request.call->Reply(list.SerializeAsString());
      return Status();
    });
  });
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Steps/Allocate", &ServeAllocate},
    {"/sluice.v1.Steps/Relinquish", &InCore<&core::Relinquish>},
    {"/sluice.v1.Steps/Create", &ServeCreate},
    {"/sluice.v1.Steps/Wait", &ServeWaitStep},
    {"/sluice.v1.Steps/Signal", &InCore<&core::SignalStep>},
    {"/sluice.v1.Steps/Update", &InCore<&core::UpdateStep>},
    {"/sluice.v1.Steps/Reach", &ServeReach},
};

}  // namespace

std::span<const Method> StepMethods() { return kMethods; }

}  // namespace sluice::rpc
