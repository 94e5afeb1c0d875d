// The file of `srun --multi-prog`, whose lines are "RANKS PROGRAM [ARGUMENT...]".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/console.h"

namespace sluice::cli {

using CommandLine = std::vector<std::string>;

// Gives each rank its command, with %t and %o filled in. Without `tasks` there are as many as the
// file names. `name` is the file's, for messages.
Verdict ParseMultiProg(std::string_view text, std::string_view name, std::optional<uint32_t> tasks,
                       std::vector<CommandLine>& commands);

}  // namespace sluice::cli
