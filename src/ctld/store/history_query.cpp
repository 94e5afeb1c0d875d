#include "ctld/store/history_query.h"

namespace sluice::store {
namespace {

constexpr int64_t kEndless = INT64_MAX;

int64_t EndOf(const v1::JobStatus& status) {
  return IsFinal(status.state()) ? status.end_time() : kEndless;
}

// One that ended without ever being eligible counts as eligible then, or no window would show it.
int64_t EligibleFrom(const v1::JobStatus& status) {
  return std::min(status.eligible_time() != 0 ? status.eligible_time() : kEndless, EndOf(status));
}

}  // namespace

Result<HistoryQuery> HistoryQuery::Create(const v1::HistoryRequest& request) {
  ASSIGN_OR_RETURN(core::JobFilter filter, core::JobFilter::Create(request.filter()));
  return HistoryQuery(std::move(filter), request);
}

HistoryQuery::HistoryQuery(core::JobFilter filter, const v1::HistoryRequest& request)
    : filter_(std::move(filter)),
      start_(std::min(request.start_time(), kEndless - 1)),
      end_(request.end_time() != 0 ? std::min(request.end_time(), kEndless - 1) : kEndless - 1),
      all_attempts_(request.all_attempts()) {}

bool HistoryQuery::WasIn(v1::JobState state, const v1::JobStatus& status) const {
  const bool started = status.start_time() != 0;
  switch (state) {
    case v1::JOB_PENDING:
      return (filter_.references().empty() ? EligibleFrom(status) : status.submit_time()) <= end_ &&
             (started ? status.start_time() : EndOf(status)) > start_;
    case v1::JOB_RUNNING:
      return started && status.start_time() <= end_ &&
             (status.state() == v1::JOB_SUSPENDED ? status.suspend_time() : EndOf(status)) > start_;
    case v1::JOB_SUSPENDED:
      return status.state() == v1::JOB_SUSPENDED
                 ? status.suspend_time() <= end_
                 : status.suspend_time() > start_ && status.start_time() <= end_;
    case v1::JOB_COMPLETING:
      return status.completing();
    default:
      return status.state() == state && start_ <= status.end_time() && status.end_time() <= end_;
  }
}

bool HistoryQuery::Matches(v1::Job& job) const {
  const v1::JobStatus& status = job.status();
  const auto& states = filter_.message().states();
  const int64_t from = filter_.references().empty() ? EligibleFrom(status) : status.submit_time();
  const bool in_window = states.empty() ? from <= end_ && EndOf(status) >= start_
                                        : std::ranges::any_of(states, [&](int state) {
                                            return WasIn(static_cast<v1::JobState>(state), status);
                                          });
  return in_window && filter_.Matches(job.spec(), status) &&
         filter_.Narrow(JobId{job.id()}, *job.mutable_status());
}

}  // namespace sluice::store
