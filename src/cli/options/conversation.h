// Commands from standard input, as scontrol and sacctmgr take them.
#pragma once

#include <functional>

#include "cli/options/option_table.h"

namespace sluice::cli {

// Gives `run` the words of each line, until the input ends or `finished` is set. The status is the
// worst of them all.
Verdict Converse(const bool& finished, const std::function<Verdict(Words)>& run);

}  // namespace sluice::cli
