// The Jobs service.
#include "ctld/core/job_control.h"
#include "ctld/core/job_update.h"
#include "ctld/rpc/job_reads.h"
#include "ctld/rpc/submitting.h"

namespace sluice::rpc {
namespace {

template <auto kFunction>
Status ServeSubmission(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto message, request.Parse<v1::SubmitRequest>());
  return PostSubmission(
      backend, request, std::move(message), [request](Turn& turn, core::Submission submission) {
        Answer(turn, request.call, kFunction(turn.state(), request.caller, std::move(submission)));
      });
}

Status ServeUpdate(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto update, request.Parse<v1::UpdateJobsRequest>());
  PostDependent(
      backend, request.call, {update.changes().dependency()}, [request, update](Turn& turn) {
        Answer(turn, request.call, core::UpdateJobs(turn.state(), request.caller, update));
      });
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Jobs/Submit", &ServeSubmission<&core::Submit>},
    {"/sluice.v1.Jobs/Estimate", &ServeSubmission<&core::Estimate>},
    {"/sluice.v1.Jobs/List", &ServeList},
    {"/sluice.v1.Jobs/History", &ServeHistory},
    {"/sluice.v1.Jobs/GetScript", &ServeGetScript},
    {"/sluice.v1.Jobs/Wait", &ServeWait},
    {"/sluice.v1.Jobs/Signal", &InCore<&core::SignalJobs>},
    {"/sluice.v1.Jobs/Update", &ServeUpdate},
    {"/sluice.v1.Jobs/Hold", &InCore<&core::HoldJobs>},
    {"/sluice.v1.Jobs/Release", &InCore<&core::ReleaseJobs>},
    {"/sluice.v1.Jobs/Requeue", &InCore<&core::RequeueJobs>},
    {"/sluice.v1.Jobs/Suspend", &InCore<&core::SuspendJobs>},
    {"/sluice.v1.Jobs/Resume", &InCore<&core::ResumeJobs>},
    {"/sluice.v1.Jobs/Top", &InCore<&core::TopJobs>},
    {"/sluice.v1.Jobs/Boost", &InCore<&core::BoostJobs>},
    {"/sluice.v1.Jobs/Notify", &InCore<&core::NotifyJobs>},
};

}  // namespace

std::span<const Method> JobMethods() { return kMethods; }

}  // namespace sluice::rpc
