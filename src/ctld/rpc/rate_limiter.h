#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <unordered_map>

#include "common/config/settings.h"

namespace sluice::rpc {

// How much the controller takes on: a token bucket for each user, as the rl_ words of
// SlurmctldParameters say, and a bound on the requests whose senders are not yet known. Any thread
// may use it.
class RateLimiter {
 public:
  using Clock = std::chrono::steady_clock;

  RateLimiter(uid_t slurm_uid, const Settings& settings);

  void Follow(const Settings& settings);

  // Root and SlurmUser have no limit.
  Status Admit(uid_t uid, Clock::time_point now);

  // Each request that was let in must leave.
  Status Enter(size_t bytes);
  void Leave(size_t bytes);

 private:
  struct Bucket {
    double tokens = 0;
    Clock::time_point filled;
  };

  const uid_t slurm_uid_;
  std::atomic<size_t> waiting_bytes_ = 0;
  std::mutex mutex_;
  double size_ = 0;
  double per_second_ = 0;
  std::unordered_map<uid_t, Bucket> buckets_;
};

}  // namespace sluice::rpc
