// Slurm's notation for many host names: "n[1-3,5],rack[1-2]-gpu[01-04],login".
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace sluice {

// A list that would expand to more names is refused.
inline constexpr size_t kMaxHostlistNames = size_t{1} << 20;

// The names in the order written, repeats included. Commas or blanks separate them.
Result<std::vector<std::string>> ExpandHostlist(std::string_view hostlist);

// Folds neighbours into ranges, keeping order and repeats, so that expanding gives `names` back.
std::string FoldHostlist(std::span<const std::string> names);

// Orders names as people count: "n9" comes before "n10".
bool HostLess(std::string_view a, std::string_view b);

}  // namespace sluice
