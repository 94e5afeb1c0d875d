// A batch script, and the options in its #SBATCH lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/format/console.h"

namespace sluice::cli {

// Drops a byte-order mark and, if the first line ends in CRLF or CR, makes such line ends LF.
// Refuses what cannot be a script.
Verdict CleanScript(std::string& text);

struct Directives {
  // As they would be on a command line.
  std::vector<std::string> words;
  // The line of each word.
  std::vector<size_t> lines;
  // About lines that look like directives and do not count.
  std::vector<std::string> warnings;
};

// `name` is the script's, for messages. With `foreign`, #PBS and #BSUB lines count as well.
Verdict ReadDirectives(std::string_view text, std::string_view name, bool foreign,
                       Directives& directives);

}  // namespace sluice::cli
