#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "ctld/rpc/mailbox.h"
#include "ctld/store/lease.h"

namespace sluice::rpc {

// Renews a lease that has just been taken, on a thread of its own, so that neither a long load nor
// a long commit loses it.
class LeaseKeeper {
 public:
  // `step_down` is called if the lease is lost, and if another controller asks for it; then it is
  // still kept, for as long as this lives.
  LeaseKeeper(store::Lease& lease, std::function<void(Refusal)> step_down);
  ~LeaseKeeper();

  // By this host's clock, so that a leader that was stopped knows at once when it wakes.
  bool Holds() const { return Clock::now() < expiry_.load(); }

 private:
  using Clock = store::Lease::Clock;

  void Run();

  store::Lease& lease_;
  const std::function<void(Refusal)> step_down_;
  std::atomic<Clock::time_point> expiry_ = Clock::now() + store::kLeaseLength;
  // Only ever closed.
  Mailbox<bool> stop_;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace sluice::rpc
