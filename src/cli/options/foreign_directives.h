// The #PBS and #BSUB lines of scripts that were written for other batch systems.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

bool IsForeignMarker(std::string_view marker);

// Appends to `options` what sbatch calls the options in `words`. Returns those it has no name for.
std::vector<std::string> TranslateDirective(std::string_view marker,
                                            std::span<const std::string> words,
                                            std::vector<std::string>& options);

}  // namespace sluice::cli
