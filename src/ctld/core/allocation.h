// What a job that has started has of its nodes: in its status, and in the scheduler's ledger.
#pragma once

#include "ctld/core/state.h"
#include "ctld/core/tres.h"

namespace sluice::core {

// Picks CPUs and devices, and writes them into the job's status.
void RecordPlacement(State& state, Job& job, const sched::Shape& shape,
                     const sched::Placement& placement);

// Makes the ledger agree with the job's state and with which of its nodes are released.
void SyncHolds(State& state, Job& job);

// The same for a ledger that is new, and whose nodes may be numbered differently.
void RestoreHolds(State& state, Job& job);

// Where the node is in `job.nodes` and `job.status.shares`, if the job still has it.
std::optional<int> HeldShare(const Job& job, NodeIndex node);

// What a job would have with these grants.
TresList TresOf(const State& state, const Partition& partition,
                std::span<const sched::Grant> grants, std::string_view licenses);

}  // namespace sluice::core
