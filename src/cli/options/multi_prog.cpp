#include "cli/options/multi_prog.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cli/format/text.h"
#include "common/base/strings.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

struct Line {
  size_t number;
  std::string ranks;
  std::string command;
};

// A backslash at the end of a line joins the next one to it.
std::vector<Line> LinesOf(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<Line> lines;
  size_t number = 0;
  bool goes_on = false;
  for (const std::string_view raw :
       Split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    ++number;
    std::string_view line = Trim(raw);
    if (!goes_on) {
      if (line.empty() || line.starts_with('#')) continue;
      const std::string_view ranks = line.substr(0, line.find_first_of(" \t"));
      lines.push_back({number, std::string(ranks)});
      line.remove_prefix(ranks.size());
    }
    goes_on = line.ends_with('\\');
    lines.back().command.append(" ").append(line.substr(0, line.size() - (goes_on ? 1 : 0)));
  }
  return lines;
}

// Nothing if a quote is left open.
std::optional<CommandLine> WordsFor(std::string_view text, uint32_t rank, size_t offset) {
  CommandLine words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const std::string_view pair = text.substr(i, 2);
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote != '\'' && c == '\\' && pair.size() == 2) {
      words.back() += text[++i];
    } else if (quote != '\'' && (pair == "%t" || pair == "%o")) {
      words.back() += std::to_string(text[++i] == 't' ? rank : offset);
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return std::nullopt;
  return words;
}

// In the order written. "*" is those that have no command yet.
Verdict RanksOf(const Line& line, const std::vector<CommandLine>& commands,
                std::vector<uint32_t>& ranks) {
  if (line.ranks == "*") {
    ranks.resize(commands.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    return {};
  }
  for (const std::string_view item : Split(line.ranks, ',')) {
    const auto set = IndexSet::Parse(item);
    if (!set || set->empty()) return Verdict::Error("Invalid task range specification ({})", item);
    if (set->last() >= commands.size()) {
      return Verdict::Error("Invalid task id, {} >= ntasks", set->last());
    }
    for (const uint32_t rank : set->ToVector()) ranks.push_back(rank);
  }
  return {};
}

Verdict AssignLine(const Line& line, std::vector<CommandLine>& commands) {
  std::vector<uint32_t> ranks;
  RETURN_IF_REFUSED(RanksOf(line, commands, ranks));
  for (size_t offset = 0; offset < ranks.size(); ++offset) {
    CommandLine& command = commands[ranks[offset]];
    if (!command.empty() && line.ranks == "*") continue;
    if (!command.empty()) return Verdict::Error("Duplicate record for task {}", ranks[offset]);
    auto words = WordsFor(line.command, ranks[offset], offset);
    if (!words) return Verdict::Error("A quote is not closed");
    if (words->empty()) return Verdict::Exit(1);
    command = *std::move(words);
  }
  return {};
}

}  // namespace

Verdict ParseMultiProg(std::string_view text, std::string_view name, std::optional<uint32_t> tasks,
                       std::vector<CommandLine>& commands) {
  const std::vector<Line> lines = LinesOf(text);
  IndexSet named;
  named.Add(0);
  for (const Line& line : lines) named.Add(IndexSet::Parse(line.ranks).value_or(IndexSet{}));
  commands.assign(tasks.value_or(named.last() + 1), {});
  for (const Line& line : lines) {
    if (const Verdict verdict = AssignLine(line, commands); !verdict.ok()) {
      return verdict +
             Verdict::Error("Line {} of configuration file {} invalid", line.number, name);
    }
  }
  const auto missing = std::ranges::find_if(commands, &CommandLine::empty);
  if (missing == commands.end()) return {};
  return Verdict::Error("Configuration file {} invalid, no record for task id {}", name,
                        missing - commands.begin());
}

}  // namespace sluice::cli
