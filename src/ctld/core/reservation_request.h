// Reading a request to create or change a reservation.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Writes the request into the record, and checks that the result makes sense by itself. Returns
// whether its nodes have to be selected anew.
Result<bool> ApplyRequest(const State& state, const v1::ReservationRequest& request, bool is_new,
                          Reservation& reservation);

}  // namespace sluice::core
