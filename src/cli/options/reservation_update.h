// The keys of `scontrol create` and `scontrol update` for a reservation.
#pragma once

#include "cli/options/option_table.h"
#include "sluice/v1/reservation.pb.h"

namespace sluice::cli {

struct ReservationOrder {
  enum class Verb : uint8_t { kCreate, kUpdate };

  Verb verb;
  v1::ReservationRequest request;
  // It has "Flags=" without a sign, which looks as if it replaced the flags and only adds to them.
  bool assigns_flags = false;
};

// Checks what can be told without the controller, which judges the flags once they are merged.
Verdict ParseReservation(Words words, ReservationOrder& order);

}  // namespace sluice::cli
