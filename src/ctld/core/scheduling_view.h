// Reservations, licenses, switches and priorities as callers see them.
#pragma once

#include "ctld/core/job_filter.h"
#include "ctld/core/state.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::core {

v1::Reservation DescribeReservation(const State& state, const Reservation& reservation);

Result<v1::ReservationList> ListReservations(const State& state, const Caller& caller,
                                             const v1::Empty& request);
Result<v1::LicenseList> ListLicenses(const State& state, const Caller& caller,
                                     const v1::Empty& request);
Result<v1::Topology> GetTopology(const State& state, const Caller& caller,
                                 const v1::Empty& request);

// Fills a page with the jobs from `next` on. Returns where the next page begins, if there is one.
std::optional<JobId> FillPriorityPage(const State& state, const Caller& caller,
                                      const JobFilter& filter, JobId next, v1::PriorityPage& page);

}  // namespace sluice::core
