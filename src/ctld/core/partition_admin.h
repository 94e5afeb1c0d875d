// Changes to partitions while the cluster runs. As in Slurm they last until the configuration is
// read anew, by a reconfigure or after a clean stop. A crash does not undo them.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

Status CreatePartition(State& state, const Caller& caller, const v1::PartitionSpec& spec);
Status UpdatePartition(State& state, const Caller& caller, const v1::PartitionSpec& changes);
Status DeletePartition(State& state, const Caller& caller, const v1::PartitionSpec& named);

// Gives `next`, which differs from the present inventory only in its nodes, the present partitions.
// One whose nodes scontrol has left alone gets those that slurm.conf now comes to.
Status CarryOverPartitions(State& state, Inventory& next);

// Takes up stored changes, if they were made to the partitions that `config` has.
void RestorePartitions(const Config& config, const std::string& record, Inventory& inventory);

}  // namespace sluice::core
