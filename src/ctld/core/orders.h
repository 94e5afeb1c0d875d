// The orders that the controller sends to nodes.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

// Dropped if the node is not connected: what it has missed follows from its next registration.
void Send(State& state, const Node& node, v1::NodeOrder order);

// The same, but signals and notices wait for a node that is away.
void SendOrKeep(State& state, Node& node, const v1::NodeOrder& order);

// An order without content, about the job's present attempt.
v1::NodeOrder OrderFor(const JobRecord& job);

// To each node that the job still has.
void SendToNodes(State& state, const Job& job, const v1::NodeOrder& order);

void SendLaunches(State& state, const Job& job, int first_share, int count);

// Whether the script, srun or salloc waits until all the job's nodes are ready: their prolog has
// run, and other users' processes have been dealt with.
bool AwaitsAllNodes(const Settings& settings, const JobRecord& job);

// When the job is ended for its time limit; kNever if it has none or is suspended.
Time KillTime(const State& state, const JobRecord& job);

// When a shepherd that is cut off ends the job by itself, as the protocol spells it.
int64_t ShepherdDeadline(const State& state, const JobRecord& job);

}  // namespace sluice::core
