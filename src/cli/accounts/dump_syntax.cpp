#include "cli/accounts/dump_file.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

// Each character that is escaped, and the letter that stands for it.
constexpr std::string_view kEscaped = "'\\\n\r";
constexpr std::string_view kLetters = "'\\nr";

// Whether nothing more of a value follows.
bool EndsValue(std::string_view rest) {
  rest = Trim(rest);
  return rest.empty() || rest.front() == ':' || rest.front() == '#';
}

// Each of these takes a value from the front of `rest`, and fails if its quote is not closed.
bool TakeEscaped(std::string_view& rest, std::string& value) {
  for (size_t i = 2; i < rest.size(); ++i) {
    if (rest[i] == '\'') {
      rest.remove_prefix(i + 1);
      return EndsValue(rest);
    }
    const size_t escape =
        rest[i] == '\\' && i + 1 < rest.size() ? kLetters.find(rest[i + 1]) : kLetters.npos;
    value += escape == kLetters.npos ? rest[i] : kEscaped[escape];
    if (escape != kLetters.npos) ++i;
  }
  return false;
}

// Slurm does not escape a quote within a value, so only one that ends the field closes it.
bool TakeQuoted(std::string_view& rest, std::string& value) {
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] != rest.front() || !EndsValue(rest.substr(i + 1))) continue;
    value = rest.substr(1, i - 1);
    rest.remove_prefix(i + 1);
    return true;
  }
  return false;
}

bool TakePlain(std::string_view& rest, std::string& value) {
  size_t item = 0;
  size_t i = 0;
  for (; i < rest.size() && rest[i] != '#'; ++i) {
    if (rest[i] == ',') item = i + 1;
    if (rest[i] != ':') continue;
    const std::string_view start = rest.substr(item, i - item);
    const bool in_tres_name =
        StartsWithIgnoringCase(start, "gres/") && start.find('=') == start.npos;
    const bool in_time = i > 0 && std::isdigit(static_cast<unsigned char>(rest[i - 1])) != 0 &&
                         i + 1 < rest.size() &&
                         std::isdigit(static_cast<unsigned char>(rest[i + 1])) != 0;
    if (!in_tres_name && !in_time) break;
  }
  value = Trim(rest.substr(0, i));
  rest.remove_prefix(i);
  return true;
}

Verdict TakeValue(std::string_view& rest, std::string& value) {
  const std::string_view before = rest = Trim(rest);
  const bool closed = rest.starts_with("$'")                            ? TakeEscaped(rest, value)
                      : rest.starts_with('\'') || rest.starts_with('"') ? TakeQuoted(rest, value)
                                                                        : TakePlain(rest, value);
  rest = Trim(rest);
  return closed ? Verdict() : Verdict::Plain(" A quote is not closed: {}", before);
}

}  // namespace

std::string Quote(std::string_view value) {
  if (value.find_first_of("'\n\r") == value.npos) return fmt::format("'{}'", value);
  if (value.find_first_of("\"\n\r") == value.npos) return fmt::format("\"{}\"", value);
  std::string text = "$'";
  for (const char c : value) {
    const size_t escape = kEscaped.find(c);
    if (escape != kEscaped.npos) text += '\\';
    text += escape == kEscaped.npos ? c : kLetters[escape];
  }
  return text + '\'';
}

Verdict ParseDumpLine(std::string_view text, DumpLine& line) {
  text = Trim(text);
  if (text.empty() || text.starts_with('#')) return {};
  const auto [title, after] = SplitOnce(text, '-');
  line.title = Trim(title);
  if (!after || line.title.empty()) return Verdict::Plain(" Misformatted line: {}", text);
  std::string_view rest = *after;
  RETURN_IF_REFUSED(TakeValue(rest, line.name));
  while (rest.starts_with(':')) {
    rest = Trim(rest.substr(1));
    if (EndsValue(rest)) continue;
    const size_t end = rest.find_first_of(":=");
    if (end == rest.npos || rest[end] != '=') {
      return Verdict::Plain(" Unknown option: {}", rest.substr(0, end));
    }
    Term term = ReadTerm(std::string(Trim(rest.substr(0, end))) + '=');
    rest.remove_prefix(end + 1);
    RETURN_IF_REFUSED(TakeValue(rest, term.value));
    term.word += term.value;
    line.terms.push_back(std::move(term));
  }
  return {};
}

}  // namespace sluice::cli::accounts
