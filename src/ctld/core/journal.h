// What the core tells the journal, and the other changes that it makes to history.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// These may be called although nothing has changed.
void RecordNodeState(State& state, const Node& node);
void RecordClusterSize(State& state);
void RecordReservation(State& state, const Reservation& reservation);

void RecordEndOfNode(State& state, const Node& node);
void RecordEndOfReservation(State& state, const Reservation& reservation);

// With purge_after_days.
void AskForPurge(State& state);

// `stored` is the job as history has it.
Result<v1::AmendReply> AmendJob(State& state, const Caller& caller, const v1::AmendRequest& request,
                                JobRecord stored);

}  // namespace sluice::core
