#include "ctld/rpc/rate_limiter.h"

#include <algorithm>

namespace sluice::rpc {
namespace {

constexpr size_t kMaxWaitingBytes = size_t{256} << 20;
// What a call holds beside its request.
constexpr size_t kBytesPerCall = size_t{8} << 10;

}  // namespace

RateLimiter::RateLimiter(uid_t slurm_uid, const Settings& settings) : slurm_uid_(slurm_uid) {
  Follow(settings);
}

void RateLimiter::Follow(const Settings& settings) {
  const Parameters& words = settings.slurmctld_parameters;
  // As in Slurm, the other words count only with this one.
  const auto number = [&](std::string_view name, int64_t slurms, int64_t own) {
    const int64_t value = words.Has("rl_enable") ? words.Number(name, slurms) : own;
    return static_cast<double>(std::max<int64_t>(value, 1));
  };
  const std::lock_guard lock(mutex_);
  size_ = number("rl_bucket_size", 30, 100'000);
  per_second_ = number("rl_refill_rate", 2, 20'000) / number("rl_refill_period", 1, 1);
}

Status RateLimiter::Admit(uid_t uid, Clock::time_point now) {
  if (uid == 0 || uid == slurm_uid_) return {};
  const std::lock_guard lock(mutex_);
  Bucket& bucket = buckets_.try_emplace(uid, Bucket{size_, now}).first->second;
  now = std::max(now, bucket.filled);
  const std::chrono::duration<double> elapsed = now - std::exchange(bucket.filled, now);
  bucket.tokens = std::min(size_, bucket.tokens + elapsed.count() * per_second_);
  if (bucket.tokens < 1) {
    return Refusal(Error::kRateLimited)
        .Hint("each user has {:g} requests a second, after a burst of {:g}", per_second_, size_);
  }
  bucket.tokens -= 1;
  return {};
}

Status RateLimiter::Enter(size_t bytes) {
  // The first is let in whatever its size.
  if (waiting_bytes_.fetch_add(bytes + kBytesPerCall) < kMaxWaitingBytes) return {};
  Leave(bytes);
  return Refusal(Error::kRateLimited).Hint("too many requests are waiting");
}

void RateLimiter::Leave(size_t bytes) { waiting_bytes_ -= bytes + kBytesPerCall; }

}  // namespace sluice::rpc
