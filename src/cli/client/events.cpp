#include "cli/client/events.h"

#include <thread>

#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

constexpr Method<v1::WatchJobsRequest, v1::JobEventPage> kWatchJobs{"/sluice.v1.Events/WatchJobs",
                                                                    Retry::kForever};
constexpr Patience kPauseAfterBreak{100};

}  // namespace

Status FollowJobs(v1::WatchJobsRequest request, Client& client,
                  const std::function<bool(const v1::JobEventPage&)>& take) {
  while (true) {
    Status status = client.Follow(kWatchJobs, request, [&](const v1::JobEventPage& page) {
      if (!page.cursor().empty()) request.set_cursor(page.cursor());
      return take(page);
    });
    if (status.ok() || status.refusal().error() != Error::kUnreachable) return status;
    std::this_thread::sleep_for(kPauseAfterBreak);
  }
}

void Unfinished::Note(const v1::Job& job) {
  const v1::JobStatus& status = job.status();
  IndexSet told = IndexSet::Parse(status.array().task_ids(), UINT32_MAX).value_or(IndexSet{});
  if (told.empty()) told.Add(status.array().task_id());
  const uint32_t id = status.has_array() ? status.array().job_id() : job.id();
  IndexSet& tasks = tasks_[id];
  IsFinal(status.state()) && !status.completing() ? tasks.Remove(told) : tasks.Add(told);
  if (tasks.empty()) tasks_.erase(id);
}

}  // namespace sluice::cli
