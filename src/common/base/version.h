#pragma once

#include <string_view>

namespace sluice {

// The release of Slurm whose behaviour Sluice follows. Tools parse it from `--version`.
inline constexpr std::string_view kSlurmVersion = "26.05.0";

std::string_view SluiceVersion();

}  // namespace sluice
