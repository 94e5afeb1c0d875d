#include "ctld/rpc/lease_keeper.h"

namespace sluice::rpc {

LeaseKeeper::LeaseKeeper(store::Lease& lease, std::function<void(Refusal)> step_down)
    : lease_(lease), step_down_(std::move(step_down)) {}

LeaseKeeper::~LeaseKeeper() {
  stop_.Close();
  thread_.join();
}

void LeaseKeeper::Run() {
  while (stop_.Take(store::kLeaseBeat)) {
    const Clock::time_point start = Clock::now();
    Result<std::string> wanted_by = lease_.Renew();
    expiry_ = wanted_by.ok() ? start + store::kLeaseLength : start;
    if (!wanted_by.ok()) return step_down_(std::move(wanted_by).refusal());
    if (!wanted_by->empty() && *wanted_by != lease_.options().self)
      step_down_(Refusal(Error::kStandby, *wanted_by + " has asked to take over"));
  }
}

}  // namespace sluice::rpc
