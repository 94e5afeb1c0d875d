// The Jobs service.
#include "ctld/core/job_control.h"
#include "ctld/core/job_update.h"
#include "ctld/rpc/filtering.h"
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

Result<v1::JobOutcomes> ApplyAll(core::State& state, const core::Caller& caller,
                                 const std::vector<core::FilteredUpdate>& updates) {
  v1::JobOutcomes outcomes;
  for (const core::FilteredUpdate& update : updates) {
    ASSIGN_OR_RETURN(const v1::JobOutcomes more, core::ApplyUpdate(state, caller, update));
    outcomes.MergeFrom(more);
  }
  return outcomes;
}

Status ServeUpdate(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto wanted, request.Parse<v1::UpdateJobsRequest>());
  const auto post = [&backend, request](std::vector<core::FilteredUpdate> updates) {
    std::vector<std::string> dependencies;
    for (const core::FilteredUpdate& update : updates)
      dependencies.push_back(update.request.changes().dependency());
    PostDependent(backend, request.call, std::move(dependencies),
                  [request, updates = std::move(updates)](Turn& turn) {
                    Answer(turn, request.call, ApplyAll(turn.state(), request.caller, updates));
                  });
  };
  backend.filtering.Update(backend, request, std::move(wanted), post);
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
