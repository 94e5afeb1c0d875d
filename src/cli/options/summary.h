#pragma once

#include <string_view>

namespace sluice::cli {

// What the command is for, which --help prints under the form of the command. Requires text that
// lasts.
void SetSummary(std::string_view summary);

}  // namespace sluice::cli
