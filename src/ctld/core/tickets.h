// What a user may do on which nodes, and where those are. The core leaves tickets unsigned.
#pragma once

#include "ctld/core/state.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::core {

Duration TicketLife(const Settings& settings);

// To the nodes of the step, or without one to those of the job.
v1::Access AccessTo(const State& state, const Caller& caller, v1::Ticket::Purpose purpose,
                    const Job& job, const v1::Step* step);

Result<v1::AccessList> Reach(const State& state, const Caller& caller,
                             const v1::ReachRequest& request);

}  // namespace sluice::core
