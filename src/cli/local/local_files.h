// The files of a local cluster.
#pragma once

#include <filesystem>
#include <string_view>

#include "common/base/result.h"

namespace sluice::cli {

// Writes local.conf afresh, and slurm.conf and slurm.key unless they exist. `node_line` is the
// first line of `sluiced -C`.
Status WriteLocalFiles(const std::filesystem::path& folder, std::string_view node_line);

}  // namespace sluice::cli
