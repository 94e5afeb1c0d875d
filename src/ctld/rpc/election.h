// A controller whose store is in PostgreSQL: standby and leader by turns, as the lease decides.
#pragma once

#include "common/daemon/process.h"
#include "ctld/rpc/station.h"
#include "ctld/rpc/watch.h"

namespace sluice::rpc {

// The SlurmctldHost line that has this host's name, or else one of its addresses.
Result<ControllerHost> FindOwnLine(const Settings& settings);

struct Candidate {
  Station& station;
  Watch& watch;
  Startup& startup;
  // The name in its SlurmctldHost line.
  std::string name;
  // Becomes the cluster's if that has none.
  std::string secret;
  // If it is valid, it replaces what the database has.
  const Fd& backup;
};

// Returns when a signal says to stop, or on a fault that waiting would not mend.
Status StandForElection(const Candidate& candidate);

}  // namespace sluice::rpc
