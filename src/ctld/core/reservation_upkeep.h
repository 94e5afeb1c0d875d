// Keeps the store, the plan and the jobs in line with the reservations, and those with the time.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Adds a reservation, or replaces the one that has its id.
void PutReservation(State& state, Reservation reservation);

// Jobs that still wait for it are held, unless it has NO_HOLD_JOBS_AFTER.
void RemoveReservation(State& state, const std::string& name);

// After a change of the nodes or partitions. The queue must be rebuilt afterwards.
void InstallReservations(State& state);

// Starts, ends, repeats and purges those whose time has come.
void WakeReservations(State& state);

void ReplaceReservedNodes(State& state);

// A job that waits for the reservation or runs in it.
const Job* FirstJobIn(const State& state, const Reservation& reservation);

// For PURGE_COMP: a job that had a reservation has ended.
void NoteReservationUse(State& state, const JobRecord& job);

}  // namespace sluice::core
