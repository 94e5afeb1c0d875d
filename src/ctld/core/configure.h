// Making a state from a configuration and the store, and giving it a new configuration.
#pragma once

#include <memory>

#include "ctld/core/state.h"

namespace sluice::core {

// Every node starts out disconnected, with its whole SlurmdTimeout to register in.
Result<std::unique_ptr<State>> Restore(Config config, Snapshot snapshot, uid_t slurm_uid, Time now);

// Disturbs no job. A configuration that is refused changes nothing.
Status Reconfigure(State& state, Config config);

// For a configuration that differs only in its nodes. What scontrol has changed stays.
Status ChangeNodes(State& state, Config config);

// Drops what scontrol has changed of partitions and of nodes' weights, features and addresses.
// It takes effect at the next start.
void ForgetOverrides(State& state);

}  // namespace sluice::core
