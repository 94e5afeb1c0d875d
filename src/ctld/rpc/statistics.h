// What the controller counts of its own work, for sdiag and the metrics.
#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "ctld/core/state.h"
#include "ctld/metrics/histogram.h"
#include "sluice/v1/site_service.pb.h"

namespace sluice::rpc {

// Any thread may use it, but only the core's may pass the state.
class Statistics {
 public:
  using Span = std::chrono::nanoseconds;

  void NoteCall(std::string_view method, const core::Caller& caller, Span length);
  void NotePass(const core::State& state, Span length);
  void NoteCommit(Span length, size_t batches_waiting);

  v1::Statistics Read(const core::State& state) const;
  void Reset(const core::State& state);

  // Never reset.
  metrics::Latencies latencies() const;

 private:
  mutable std::mutex mutex_;
  // Only what is counted here.
  v1::Statistics counted_;
  std::map<std::string, v1::Statistics::Calls, std::less<>> methods_;
  std::map<uid_t, v1::Statistics::Calls> users_;
  core::JobCounts at_reset_;
  metrics::Latencies latencies_;
};

}  // namespace sluice::rpc
