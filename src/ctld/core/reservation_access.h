// Which jobs may use a reservation.
#pragma once

#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

// Whether the reservation's lists of users and groups let this user in.
bool AdmitsUser(const Reservation& reservation, const std::string& user,
                const std::vector<std::string>& groups);

// Those that the job names and may use in this partition. It is refused if it may use none.
Result<std::vector<const Reservation*>> NamedReservations(const State& state,
                                                          const v1::JobSpec& spec,
                                                          const Partition& partition);

// The MAGNETIC ones that would take the job now, and see it through to the end of `length`.
std::vector<const Reservation*> AttractingReservations(const State& state, const v1::JobSpec& spec,
                                                       const Partition& partition, Duration length);

// When the reservation, as it stands, puts an end to the jobs that run in it; 0 if never.
int64_t EndOfJobsIn(const Settings& settings, const Reservation& reservation);

}  // namespace sluice::core
