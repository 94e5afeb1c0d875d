// strigger: programs that run when something happens to nodes or jobs.
#pragma once

#include <map>
#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

struct Triggers {
  std::map<uint32_t, v1::Trigger> by_id;
  uint32_t last_id = 0;
  // For each node, a bit for each event whose condition holds. An event is a bit's coming on.
  std::vector<uint16_t> conditions;
  // For each trigger on idle nodes, when they were last looked at.
  std::map<uint32_t, Time> idle_looks;
  Time wake = sched::kNever;
};

Result<v1::Trigger> SetTrigger(State& state, const Caller& caller, const v1::Trigger& request);
Result<v1::TriggerList> ListTriggers(const State& state, const Caller& caller, const v1::Empty&);
Status ClearTriggers(State& state, const Caller& caller, const v1::Trigger& pattern);

void RestoreTriggers(State& state, const Snapshot& snapshot);
// After the nodes were made anew and the timers cleared.
void InstallTriggers(State& state);

// After a change to the node's record, or to the jobs on it.
void TriggerOnNode(State& state, NodeIndex index);
// The job is done. `whole` says that the rest of its array is too.
void TriggerOnEnd(State& state, const Job& job, bool whole);
void TriggerOnController(State& state, v1::Trigger::Event event);

// Looks for the events that come with time, and runs the programs that are due.
void WakeTriggers(State& state);

}  // namespace sluice::core
