// Amounts with a unit suffix.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/types.h"

namespace sluice {

// A whole number with an optional K, M (the default), G or T, rounded up to mebibytes.
std::optional<Mebibytes> ParseMemory(std::string_view text);

// "500M" or "2G": the largest unit that loses nothing, as Slurm prints memory in a TRES list.
std::string FormatMemory(Mebibytes size);

// A plain count, where K, M, G, T and P multiply by powers of 1024, as in "scratch:2K".
std::optional<int64_t> ParseCount(std::string_view text);
std::string FormatCount(int64_t count);

}  // namespace sluice
