// Changes to partitions while the cluster runs. As in Slurm they last until the configuration is
// read anew, by a reconfigure or after a clean stop. A crash does not undo them.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

Status CreatePartition(State& state, const Caller& caller, const v1::PartitionSpec& spec);
Status UpdatePartition(State& state, const Caller& caller, const v1::PartitionSpec& changes);
Status DeletePartition(State& state, const Caller& caller, const v1::PartitionSpec& named);

// Takes up stored changes, if they were made to the partitions that `config` has.
void RestorePartitions(const Config& config, const std::string& record, Inventory& inventory);

}  // namespace sluice::core
