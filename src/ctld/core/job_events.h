// The record of jobs' changes of state, for those who watch.
#pragma once

#include "ctld/core/job_filter.h"
#include "ctld/core/state.h"

namespace sluice::core {

// Without a cursor.
v1::JobEvent EventOf(const JobRecord& job, Time now);
void SetOutcome(const Fate& fate, v1::JobEvent& event);

// Notes the job's present state as the next event, which it returns.
v1::JobEvent& Announce(State& state, const JobRecord& job);

// How the records that a reference reaches stand now; nothing if they have left the queue.
std::vector<v1::JobEvent> PresentEvents(const State& state, const JobFilter::Reference& reference);

// Adds what the job has just come to to `state.counts`.
void CountStart(State& state, const Job& job);
void CountEnd(State& state, const Job& job);

}  // namespace sluice::core
