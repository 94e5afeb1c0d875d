// The keys of a partition, which slurm.conf and `scontrol update` share.
#pragma once

#include <string_view>

#include "common/base/result.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice {

// The key matches in any letter case. A key that partitions do not have gives
// Error::kNotSupported, and a bad value Error::kInvalidRequest.
Status ApplyPartitionKey(std::string_view key, std::string_view value, v1::PartitionSpec& spec);

}  // namespace sluice
