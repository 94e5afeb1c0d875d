#include "cli/options/option_table.h"

#include <getopt.h>

#include <algorithm>
#include <cstring>

#include "cli/format/json_report.h"
#include "cli/options/summary.h"
#include "common/base/strings.h"
#include "common/base/version.h"

namespace sluice::cli {
namespace {

// getopt_long returns this plus the position in the table for a long option.
constexpr int kFirstLongCode = 256;

enum Standard : uint8_t { kHelp, kUsage, kVersion };

std::string_view the_summary;

std::string_view FirstName(const OptionSpec& spec) { return SplitOnce(spec.names, '|').first; }

int ArgumentKind(const OptionSpec& spec) {
  if (spec.value.empty()) return no_argument;
  return spec.value.starts_with('[') ? optional_argument : required_argument;
}

void PrintHelp(std::span<const OptionSpec> specs) {
  if (!the_summary.empty())
    PrintLine("{}{}.", ToUpper(the_summary.substr(0, 1)), the_summary.substr(1));
  Print("\nOptions:\n");
  for (const OptionSpec& spec : specs) {
    if (spec.help.empty()) continue;
    std::string form = spec.letter != 0 ? fmt::format("-{}, ", spec.letter) : "    ";
    form += fmt::format("--{}", FirstName(spec));
    if (ArgumentKind(spec) == optional_argument) form += fmt::format("[={}", spec.value.substr(1));
    if (ArgumentKind(spec) == required_argument) form += fmt::format("={}", spec.value);
    PrintLine("  {:32} {}", form, spec.help);
  }
}

void PrintTable(std::span<const OptionSpec> specs) {
  constexpr std::string_view kUses[] = {"works", "ignored", "refused"};
  for (const OptionSpec& spec : specs) {
    if (spec.names.empty()) continue;
    PrintLine("{}\t{}\t{}\t{}\t{}\t{}", kUses[static_cast<size_t>(spec.use)], spec.names,
              spec.letter != 0 ? std::string(1, spec.letter) : "", spec.value, spec.variables,
              spec.help);
  }
}

Verdict Answer(Standard request, const Syntax& syntax, std::span<const OptionSpec> specs) {
  if (request == kVersion) {
    PrintLine("slurm {}", kSlurmVersion);
  } else if (request == kUsage && optarg != nullptr) {
    if (optarg != std::string_view("table")) return Verdict::Error("--usage takes only `table`");
    PrintTable(specs);
  } else {
    PrintLine("Usage: {} {}", ProgramName(), syntax.synopsis);
    if (request == kHelp) PrintHelp(specs);
    if (request == kHelp && syntax.print_more_help) syntax.print_more_help();
  }
  return Verdict::Exit(0);
}

// The table in the form that getopt_long takes.
struct GetoptTable {
  GetoptTable(std::span<const OptionSpec> specs, bool stops_at_operand)
      : letters(stops_at_operand ? "+" : "") {
    for (const OptionSpec& spec : specs) names.append(spec.names).push_back('|');
    std::ranges::replace(names, '|', '\0');
    long_options.reserve(specs.size() * 2);
    const char* name = names.c_str();
    int code = kFirstLongCode;
    for (const OptionSpec& spec : specs) {
      const int kind = ArgumentKind(spec);
      if (spec.letter != 0) letters.append(1, spec.letter).append(static_cast<size_t>(kind), ':');
      for (const char* end = name + spec.names.size(); name <= end; name += std::strlen(name) + 1) {
        if (*name != '\0') long_options.push_back({name, kind, nullptr, code});
      }
      ++code;
    }
    long_options.push_back({});
  }

  std::string letters;
  // Each ends in a NUL.
  std::string names;
  std::vector<option> long_options;
};

bool MeansOff(std::string_view value) {
  return value == "0" || EqualsIgnoringCase(value, "no") || EqualsIgnoringCase(value, "false");
}

}  // namespace

void SetSummary(std::string_view summary) { the_summary = summary; }

std::vector<char*> ArgumentVector(std::vector<std::string>& words) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

Verdict ScanWords(const Syntax& syntax, std::span<const OptionSpec> specs, Words words,
                  ScannedWords& scanned) {
  if (words.empty()) return {};
  std::vector<OptionSpec> all;
  all.reserve(specs.size() + 3);
  all.assign(specs.begin(), specs.end());
  all.push_back({"help", syntax.help_letter, "", "", "show this help"});
  all.push_back(
      {"usage", 0, "[table]", "", "show the form of the command, or its options for a script"});
  all.push_back({"version", 'V', "", "", "show the release of Slurm that Sluice follows"});
  const GetoptTable table(all, syntax.stops_at_operand);

  std::vector<std::string> copies{std::string(ProgramName())};
  copies.insert(copies.end(), words.begin(), words.end());
  std::vector<char*> argv = ArgumentVector(copies);
  const int argc = static_cast<int>(copies.size());

  optind = 0;
  for (int code = 0; (code = getopt_long(argc, argv.data(), table.letters.c_str(),
                                         table.long_options.data(), nullptr)) != -1;) {
    if (code == '?') {
      if (!syntax.suggests_help) return Verdict::Exit(syntax.usage_status);
      return Verdict::Plain("Try \"{} --help\" for more information", ProgramName())
          .WithStatus(syntax.usage_status);
    }
    const auto index = static_cast<size_t>(
        code >= kFirstLongCode ? code - kFirstLongCode
                               : std::ranges::find(all, code, &OptionSpec::letter) - all.begin());
    if (index >= specs.size())
      return Answer(static_cast<Standard>(index - specs.size()), syntax, all);
    scanned.options.emplace_back(index, Given{FirstName(specs[index]), optarg ? optarg : ""});
  }
  scanned.operands.assign(argv.begin() + optind, argv.begin() + argc);
  return {};
}

ScannedWords ScanEnvironment(std::span<const OptionSpec> specs) {
  ScannedWords scanned;
  std::string variable;
  for (size_t index = 0; index < specs.size(); ++index) {
    for (std::string_view rest = specs[index].variables; !rest.empty();) {
      const auto [first, others] = SplitOnce(rest, '|');
      rest = others.value_or("");
      const char* const value = std::getenv(variable.assign(first).c_str());
      if (value == nullptr) continue;
      const int kind = ArgumentKind(specs[index]);
      if (kind == required_argument ? *value != '\0' : !MeansOff(value)) {
        scanned.options.emplace_back(index, Given{FirstName(specs[index]), value});
      }
      break;
    }
  }
  return scanned;
}

Verdict CheckParser(std::string_view parser) {
  if (parser == "list") {
    PrintLine("data_parser/{}", kParserVersion);
    return Verdict::Exit(0);
  }
  const auto [name, flags] = SplitOnce(parser, '+');
  const std::string_view version = SplitOnce(name, '/').second.value_or(name);
  const bool known = version.empty() || version == "latest" || version == kParserVersion;
  if (known && flags.value_or("fast") == "fast") return {};
  return Unsupported(fmt::format("--json={}", parser)).Hint("it writes {}", kParserVersion);
}

Verdict Unsupported(std::string_view what) {
  return Verdict::Error("{} is not supported by Sluice", what);
}

}  // namespace sluice::cli
