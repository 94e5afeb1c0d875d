#include "cli/options/batch_script.h"

#include <algorithm>
#include <optional>

#include "cli/format/text.h"
#include "cli/options/foreign_directives.h"
#include "common/base/strings.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kMarker = "#SBATCH";

// What word processors and web pages put in place of what was typed.
constexpr std::string_view kSpaces[] = {"\u00A0", "\u2002", "\u2003", "\u2007",
                                        "\u2009", "\u202F", "\u3000"};
constexpr std::string_view kInvisibles[] = {"\u200B", "\u2060", kByteOrderMark};
constexpr std::string_view kDashes[] = {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212"};
constexpr std::string_view kDoubleQuotes[] = {"\u201C", "\u201D", "\u201E"};
constexpr std::string_view kSingleQuotes[] = {"\u2018", "\u2019"};

// Consumes one of `choices` from the front of `text`.
template <size_t kCount>
bool TakeAny(std::string_view& text, const std::string_view (&choices)[kCount]) {
  for (const std::string_view choice : choices) {
    if (!text.starts_with(choice)) continue;
    text.remove_prefix(choice.size());
    return true;
  }
  return false;
}

template <size_t kCount>
std::string ReplaceAny(std::string_view text, const std::string_view (&choices)[kCount],
                       std::string_view replacement) {
  std::string result;
  while (!text.empty()) {
    if (TakeAny(text, choices)) {
      result += replacement;
    } else {
      result += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

// One word of a directive, with its quotes and backslashes resolved.
struct Word {
  std::string text;
  std::string_view source;
  char open_quote = 0;
};

// Consumes the next word. There is none at the end of the line or at a comment.
std::optional<Word> TakeWord(std::string_view& line) {
  while (!line.empty() && IsBlank(line.front())) line.remove_prefix(1);
  if (line.empty() || line.front() == '#') return std::nullopt;
  Word word;
  size_t i = 0;
  for (; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '\\' && i + 1 < line.size()) {
      word.text += line[++i];
    } else if (word.open_quote != 0) {
      if (c == word.open_quote) word.open_quote = 0;
      if (word.open_quote != 0) word.text += c;
    } else if (c == '"' || c == '\'') {
      word.open_quote = c;
    } else if (IsBlank(c) || c == '#') {
      break;
    } else {
      word.text += c;
    }
  }
  word.source = line.substr(0, i);
  line.remove_prefix(i);
  return word;
}

// The word as it was meant, if typography has spoilt the dashes of an option or the quotes around
// its value.
std::optional<std::string> Retyped(std::string_view word) {
  std::string_view rest = word;
  bool spoilt = false;
  for (bool more = true; more;) {
    more = rest.starts_with('-');
    if (more) rest.remove_prefix(1);
    if (TakeAny(rest, kDashes)) more = spoilt = true;
  }
  if (spoilt && !rest.empty()) return (rest.size() == 1 ? "-" : "--") + std::string(rest);
  std::string_view value = word.starts_with('-') ? SplitOnce(word, '=').second.value_or("") : word;
  if (TakeAny(value, kDoubleQuotes) || TakeAny(value, kSingleQuotes)) return std::string(word);
  return std::nullopt;
}

Verdict CheckTypography(std::string_view line, size_t number, std::string_view name) {
  std::string corrected(kMarker);
  bool spoilt = false;
  while (const auto word = TakeWord(line)) {
    const auto retyped = Retyped(word->source);
    spoilt = spoilt || retyped;
    corrected.append(" ").append(retyped ? *retyped : word->source);
  }
  if (!spoilt) return {};
  return Verdict::Error("{}: line {} has a typographic dash or quote", name, number)
      .Hint("it should read: {}",
            ReplaceAny(ReplaceAny(corrected, kDoubleQuotes, "\""), kSingleQuotes, "'"));
}

Verdict SplitWords(std::string_view line, size_t number, std::string_view name,
                   std::vector<std::string>& words) {
  for (std::string_view before = line; auto word = TakeWord(line); before = line) {
    if (word->open_quote != 0) {
      return Verdict::Fatal("{}: line {}: Unmatched `{}` in [{}]", name, number, word->open_quote,
                            before);
    }
    words.push_back(std::move(word->text));
  }
  return {};
}

// Whether one slip of the fingers turns `word` into the marker.
bool NearMarker(std::string_view word) {
  const std::string upper = ToUpper(word);
  const auto [left, right] = std::ranges::mismatch(upper, kMarker);
  const std::string_view a(left, upper.end());
  const std::string_view b(right, kMarker.end());
  if (a.empty() || b.empty()) return a.size() + b.size() <= 1;
  const bool swapped =
      a.size() >= 2 && b.size() >= 2 && a[0] == b[1] && a[1] == b[0] && a.substr(2) == b.substr(2);
  return swapped || a.substr(1) == b.substr(1) || a.substr(1) == b || a == b.substr(1);
}

// Why a line that does not count as a directive may have been meant as one.
std::optional<std::string> Suspicion(std::string_view line, bool after_command) {
  const std::string_view trimmed = Trim(line);
  const std::string_view first = trimmed.substr(0, trimmed.find_first_of(" \t"));
  // "##SBATCH" is how people turn a directive off.
  if (!first.starts_with('#') || first.starts_with("##") ||
      !Trim(trimmed.substr(first.size())).starts_with('-') || !NearMarker(first)) {
    return std::nullopt;
  }
  if (first != kMarker) return fmt::format("{} is not {}", first, kMarker);
  if (after_command) return "directives count only before the first command";
  return "a directive must begin in the first column";
}

}  // namespace

Verdict CleanScript(std::string& text) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (text.empty()) return Verdict::Error("Batch script is empty!");
  if (Trim(text).empty()) return Verdict::Error("Batch script contains only whitespace!");
  if (!text.starts_with("#!")) {
    Verdict verdict = Verdict::Error(
        "This does not look like a batch script.  The first\n"
        "line must start with #! followed by the path to an interpreter.\n"
        "For instance: #!/bin/sh");
    if (!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF")) return verdict;
    return std::move(verdict).Hint("the file is in UTF-16; save it as UTF-8");
  }
  if (text.find('\0') != std::string::npos) {
    return Verdict::Error(
        "The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'.");
  }
  constexpr std::string_view kCrLf[] = {"\r\n"};
  constexpr std::string_view kCrLfOrCr[] = {"\r\n", "\r"};
  const std::string_view first_line = SplitOnce(text, '\n').first;
  if (const size_t cr = first_line.find('\r'); cr != std::string_view::npos) {
    text = cr + 1 == first_line.size() ? ReplaceAny(text, kCrLf, "\n")
                                       : ReplaceAny(text, kCrLfOrCr, "\n");
  }
  return {};
}

Verdict ReadDirectives(std::string_view text, std::string_view name, bool foreign,
                       Directives& directives) {
  bool after_command = false;
  size_t number = 0;
  for (const std::string_view raw : Split(text, '\n')) {
    ++number;
    if (after_command && !Trim(raw).starts_with('#')) continue;
    const std::string line = ReplaceAny(ReplaceAny(raw, kSpaces, " "), kInvisibles, "");
    const std::string_view marker = std::string_view(line).substr(0, line.find_first_of(" \t-"));
    const std::string_view rest = std::string_view(line).substr(marker.size());
    if (!after_command && (marker == kMarker || marker == "#SLURM")) {
      RETURN_IF_REFUSED(CheckTypography(rest, number, name));
      RETURN_IF_REFUSED(SplitWords(rest, number, name, directives.words));
    } else if (!after_command && foreign && IsForeignMarker(marker)) {
      std::vector<std::string> words;
      RETURN_IF_REFUSED(SplitWords(rest, number, name, words));
      for (const std::string& option : TranslateDirective(marker, words, directives.words)) {
        directives.warnings.push_back(
            fmt::format("{}: line {}: {} {} is ignored", name, number, marker, option));
      }
    } else if (const auto reason = Suspicion(line, after_command)) {
      directives.warnings.push_back(
          fmt::format("{}: line {} is ignored: {}", name, number, *reason));
    }
    directives.lines.resize(directives.words.size(), number);
    after_command = after_command || !(Trim(line).empty() || Trim(line).starts_with('#'));
  }
  return {};
}

}  // namespace sluice::cli
