#include "ctld/rpc/statistics.h"

#include <sys/stat.h>

namespace sluice::rpc {
namespace {

void Add(v1::Statistics::Timing& timing, Statistics::Span length) {
  const uint64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(length).count();
  timing.set_count(timing.count() + 1);
  timing.set_total(timing.total() + microseconds);
  timing.set_max(std::max(timing.max(), microseconds));
  timing.set_last(microseconds);
}

uint32_t CountThreads() {
  // A folder has two links, and one more for each folder in it.
  struct stat status {};
  return stat("/proc/self/task", &status) == 0 ? status.st_nlink - 2 : 0;
}

// The core's counts begin anew when it is reloaded.
uint64_t Since(uint64_t now, uint64_t then) { return now >= then ? now - then : now; }

}  // namespace

void Statistics::NoteCall(std::string_view method, const core::Caller& caller, Span length) {
  method.remove_prefix(method.rfind('.') + 1);
  const std::lock_guard lock(mutex_);
  auto by_method = methods_.find(method);
  if (by_method == methods_.end()) {
    by_method = methods_.try_emplace(std::string(method)).first;
    by_method->second.set_name(by_method->first);
  }
  Add(*by_method->second.mutable_timing(), length);
  v1::Statistics::Calls& by_user = users_[caller.uid];
  by_user.set_name(caller.user);
  by_user.set_uid(caller.uid);
  Add(*by_user.mutable_timing(), length);
}

void Statistics::NotePass(const core::State& state, Span length) {
  const std::lock_guard lock(mutex_);
  Add(*counted_.mutable_passes(), length);
  latencies_.passes.Add(length);
  counted_.set_last_queue_length(state.planner->queue().length());
  counted_.set_queue_length_sum(counted_.queue_length_sum() + counted_.last_queue_length());
  counted_.set_last_pass_time(ToUnix(state.now));
}

void Statistics::NoteCommit(Span length, size_t batches_waiting) {
  const std::lock_guard lock(mutex_);
  Add(*counted_.mutable_commits(), length);
  latencies_.commits.Add(length);
  counted_.set_commit_queue(batches_waiting);
}

v1::Statistics Statistics::Read(const core::State& state) const {
  std::unique_lock lock(mutex_);
  v1::Statistics out = counted_;
  for (const auto& [name, calls] : methods_) *out.add_methods() = calls;
  for (const auto& [uid, calls] : users_) *out.add_users() = calls;
  const core::JobCounts then = at_reset_;
  lock.unlock();

  const core::JobCounts& now = state.counts;
  out.set_now(ToUnix(state.now));
  if (out.since() == 0) out.set_since(ToUnix(state.boot_time));
  out.set_threads(CountThreads());
  out.set_jobs_submitted(Since(now.submitted, then.submitted));
  out.set_jobs_started(Since(now.started, then.started));
  out.set_jobs_completed(Since(now.completed, then.completed));
  out.set_jobs_cancelled(Since(now.cancelled, then.cancelled));
  out.set_jobs_failed(Since(now.failed, then.failed));
  out.set_backfilled(Since(now.backfilled, then.backfilled));
  out.set_backfilled_since_start(now.backfilled);
  out.set_backfilled_components(Since(now.backfilled_components, then.backfilled_components));
  out.set_leftover_processes(Since(now.leftover_processes, then.leftover_processes));
  for (const auto& [id, job] : state.jobs) {
    if (job.IsRunning()) out.set_jobs_running(out.jobs_running() + 1);
    if (job.IsPending())
      out.set_jobs_pending(out.jobs_pending() + std::max<uint64_t>(job.tasks.size(), 1));
  }
  return out;
}

void Statistics::Reset(const core::State& state) {
  const std::lock_guard lock(mutex_);
  counted_.Clear();
  counted_.set_since(ToUnix(state.now));
  methods_.clear();
  users_.clear();
  at_reset_ = state.counts;
}

metrics::Latencies Statistics::latencies() const {
  const std::lock_guard lock(mutex_);
  return latencies_;
}

}  // namespace sluice::rpc
