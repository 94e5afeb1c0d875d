// Creating, changing and deleting reservations. A request that is refused changes nothing.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// The names of users and groups in the request must be those that the directory gives.
Result<v1::Reservation> CreateReservation(State& state, const Caller& caller,
                                          const v1::ReservationRequest& request);
Result<v1::Reservation> UpdateReservation(State& state, const Caller& caller,
                                          const v1::ReservationRequest& request);
Status DeleteReservation(State& state, const Caller& caller, const v1::ReservationRequest& request);

}  // namespace sluice::core
