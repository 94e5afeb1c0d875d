// The pass over slurm.conf that LoadSettings and LoadConfig share.
#pragma once

#include <functional>
#include <string>

#include "common/config/conf_reader.h"
#include "common/config/settings.h"

namespace sluice::conf {

// A line that describes something other than the whole cluster, known by its first key.
enum class Record : uint8_t { kNode, kDownNodes, kNodeSet, kPartition };

// Reads the cluster-wide keys, and hands the other lines to `visit`.
Result<Settings> ReadSettings(const Files& files, const std::string& path,
                              const std::function<Status(Record, const Line&)>& visit);

}  // namespace sluice::conf
