// Reservations in the words of scontrol and sinfo.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/format/records.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::cli {

inline constexpr std::string_view kNoReservations = "No reservations in the system";

// A flag that can be set, by any start of its name that tells it from the others.
std::optional<v1::ReservationFlag> ParseReservationFlag(std::string_view word);

// The name under which a flag is set; empty for one that is only shown.
std::string_view SettableName(v1::ReservationFlag flag);

bool HasFlag(const v1::Reservation& reservation, v1::ReservationFlag flag);

// "MAINT,SPEC_NODES"
std::string ReservationFlags(const v1::Reservation& reservation);

std::string ReservationRecord(const v1::Reservation& reservation, RecordStyle style);

// What `sinfo -T` prints.
std::string ReservationTable(const v1::ReservationList& list, bool with_header);

}  // namespace sluice::cli
