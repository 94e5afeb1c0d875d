// The Events service.
#include "ctld/core/job_events.h"
#include "ctld/core/triggers.h"
#include "ctld/rpc/backend.h"
#include "ctld/rpc/job_feed.h"

namespace sluice::rpc {
namespace {

// How a job that has left the queue has ended.
Result<v1::JobEvent> FinalEvent(store::Store& store, const v1::JobRef& reference) {
  ASSIGN_OR_RETURN(const std::optional<core::JobRecord> job, store.ReadJob(reference));
  if (!job) return Refusal(Error::kInvalidJobId).Hint("there is no job {}", reference.id());
  v1::JobEvent event = core::EventOf(*job, FromUnix(job->status.end_time()));
  ASSIGN_OR_RETURN(const std::optional<core::Fate> fate, store.ReadFate(job->SubmissionId()));
  const size_t done = fate ? fate->succeeded.size() + fate->failed.size() : 0;
  if (fate && done >= job->status.array().count()) core::SetOutcome(*fate, event);
  return event;
}

void Subscribe(Backend& backend, Turn& turn, JobFeed::Subscription subscription) {
  const core::State& state = turn.state();
  subscription.store_id = state.store_id;
  subscription.last_event = state.last_event;
  std::vector<v1::JobRef> gone;
  const core::JobFilter& filter = subscription.filter;
  for (int i = 0; subscription.cursor.empty() && i < filter.message().jobs_size(); ++i) {
    std::vector<v1::JobEvent> events = core::PresentEvents(state, filter.references()[i]);
    if (events.empty()) gone.push_back(filter.message().jobs(i));
    std::ranges::move(events, std::back_inserter(subscription.present));
  }
  const CallPtr call = subscription.call;
  ThenRead(backend, turn, call,
           [&backend, gone, subscription = std::move(subscription)]() mutable -> Status {
             for (const v1::JobRef& job : gone) {
               ASSIGN_OR_RETURN(subscription.present.emplace_back(),
                                FinalEvent(backend.store, job));
             }
             backend.feed.Subscribe(std::move(subscription));
             return {};
           });
}

Status ServeWatch(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto query, request.Parse<v1::WatchJobsRequest>());
  if (!query.filter().licenses().empty())
    return Refusal(Error::kNotSupported).Hint("events cannot be filtered by license");
  ASSIGN_OR_RETURN(const core::JobFilter filter, core::JobFilter::Create(query.filter()));
  backend.engine.Post([&backend, request, filter, cursor = query.cursor()](Turn& turn) {
    JobFeed::Subscription subscription{.call = request.call, .filter = filter, .cursor = cursor};
    if (turn.state().settings().private_data.Has("jobs")) subscription.viewer = request.caller;
    Subscribe(backend, turn, std::move(subscription));
  });
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Events/WatchJobs", &ServeWatch},
    {"/sluice.v1.Events/SetTrigger", &InCore<&core::SetTrigger>},
    {"/sluice.v1.Events/ListTriggers", &InCore<&core::ListTriggers>},
    {"/sluice.v1.Events/ClearTriggers", &InCore<&core::ClearTriggers>},
};

}  // namespace

std::span<const Method> EventMethods() { return kMethods; }

}  // namespace sluice::rpc
