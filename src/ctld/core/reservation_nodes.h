// Finding the nodes, cores and generic resources of a reservation.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Gives `reservation` what its record asks for, keeping as many of its nodes as it can, and checks
// that against running jobs and the other reservations. `before` is what it was, if it existed.
Status SelectResources(const State& state, const Reservation* before, Reservation& reservation);

// The same check, for a reservation that keeps what it has.
Status CheckResources(const State& state, const Reservation* before,
                      const Reservation& reservation);

// Swaps nodes that have failed, or with REPLACE are in use, for idle ones as far as there are any.
// Returns whether it changed the record.
bool ReplaceNodes(const State& state, Reservation& reservation);

}  // namespace sluice::core
