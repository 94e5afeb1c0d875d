// The keys of `scontrol create` and `scontrol update` for a partition.
#pragma once

#include "cli/options/option_table.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice::cli {

// They are those of slurm.conf, which may be shortened here.
Verdict ParsePartition(Words words, v1::PartitionSpec& spec);

}  // namespace sluice::cli
