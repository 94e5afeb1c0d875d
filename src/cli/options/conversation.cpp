#include "cli/options/conversation.h"

#include <unistd.h>

#include <algorithm>

#include "cli/format/text.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

// Blanks separate words, except between quotes. A quote that nothing closes stands for itself.
std::vector<std::string> SplitLine(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    const bool separates = Trim({&c, 1}).empty();
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    const size_t close = c == '"' || c == '\'' ? line.find(c, i + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      words.back() += line.substr(i + 1, close - i - 1);
      i = close;
    } else if (in_word) {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace

Verdict Converse(const bool& finished, const std::function<Verdict(Words)>& run) {
  const bool echoes = isatty(STDIN_FILENO) == 0;
  int status = 0;
  std::vector<std::string> words;
  while (!finished) {
    Print(fmt::format("{}: ", ProgramName()));
    const std::optional<std::string> line = ReadLine();
    if (echoes || !line) PrintLine("{}", Printable(line.value_or("")));
    if (!line) break;
    if (Trim(*line) != "!!") words = SplitLine(*line);
    if (!words.empty()) status = std::max(status, run(words).Report());
  }
  return Verdict::Exit(status);
}

}  // namespace sluice::cli
