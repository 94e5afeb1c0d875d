// Which controller may write to a store in PostgreSQL.
//
// The one row of table `leader` has the epoch, which each new leader raises, and a beat that the
// leader keeps raising. Another may take over when the leader's connection has ended, or when it
// has seen the beat stand still for kLeaseLength by its own clock, so no two clocks need agree.
// Every transaction of the store first locks the row under its epoch: it comes wholly before the
// next leader's first read, or it fails.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "ctld/store/database.h"

namespace sluice::store {

inline constexpr std::chrono::milliseconds kLeaseBeat{250};
inline constexpr std::chrono::seconds kLeaseLength{4};

// One thread at a time may call what is not const, beside any number that call what is.
class Lease {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    std::string url;
    std::string cluster;
    // This controller's name.
    std::string self;
    // Becomes the cluster's secret if it has none.
    std::string secret;
  };

  struct Standing {
    bool leads = false;
    // Otherwise who does, and whether it was just seen to renew.
    std::string holder;
    bool is_renewed = false;
  };

  explicit Lease(Options options) : options_(std::move(options)) {}

  // Takes the lease if it is free. A standby calls this about every kLeaseBeat.
  Result<Standing> Try(Clock::time_point now);
  // Asks the leader to make way for this controller.
  Status Ask();

  // The leader calls this as often, and learns who has asked for the lease, if anyone. A failure
  // means that the lease is lost, and breaks the connections of Connect.
  Result<std::string> Renew();
  void Release();

  const Options& options() const { return options_; }

  // The rest is for the leader.
  uint64_t epoch() const { return epoch_; }
  const std::string& secret() const { return secret_; }

  // A connection that the next leader knows to end.
  Result<std::unique_ptr<Database>> Connect() const;
  // Begins each transaction that writes. Fails with Error::kStandby if another leads.
  Status Fence(Database& database) const;

 private:
  struct Sight;

  // Connects if need be, and bounds the wait for what follows.
  Status Reach();
  Result<Sight> Look();
  Result<bool> Take(const Sight& sight);

  const Options options_;
  std::unique_ptr<Database> database_;
  Clock::time_point deadline_;
  std::pair<int64_t, int64_t> seen_{-1, -1};
  Clock::time_point seen_since_;
  int64_t epoch_ = 0;
  std::string secret_;
  std::atomic<bool> is_lost_ = true;
};

}  // namespace sluice::store
