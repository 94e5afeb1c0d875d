// A command's options as a table, which serves its command line, its environment variables and its
// help.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "cli/format/console.h"

namespace sluice::cli {

using Words = std::span<const std::string>;

// One use of an option.
struct Given {
  std::string_view name;  // The first of the option's names.
  std::string value;
};

struct OptionSpec {
  enum class Use : uint8_t { kWorks, kIgnored, kRefused };

  // "jobs|job": the long name, then its other spellings. Empty if there is only a variable.
  std::string_view names;
  char letter;
  // A word for the help. Empty for a flag; in brackets if the value may be left out.
  std::string_view value;
  // "SBATCH_HINT|SLURM_HINT": the first of these that is set counts as a use of the option.
  std::string_view variables;
  // Empty for an option that the help leaves out.
  std::string_view help;
  Use use = Use::kWorks;
};

template <typename State>
struct Option {
  std::string_view names;
  char letter;
  std::string_view value;
  std::string_view variables;
  std::string_view help;
  Verdict (*apply)(State&, const Given&);
};

struct Syntax {
  std::string_view synopsis;
  char help_letter = 0;
  int usage_status = 1;
  // The first operand ends the options, as it does where it names a program.
  bool stops_at_operand = false;
  bool suggests_help = true;
  // For what --help has to say after the options.
  void (*print_more_help)() = nullptr;
};

struct ScannedWords {
  std::vector<std::pair<size_t, Given>> options;  // With their positions in the table.
  std::vector<std::string> operands;
};

// `words` as C takes them, with a null pointer at the end.
std::vector<char*> ArgumentVector(std::vector<std::string>& words);

// Reads words with getopt_long, which reports mistakes itself. Answers --help, --usage and
// --version. `--usage=table` prints the options with tabs between their parts, which is what the
// manual pages, the completion and docs/compatibility.md are made from.
Verdict ScanWords(const Syntax& syntax, std::span<const OptionSpec> specs, Words words,
                  ScannedWords& scanned);
ScannedWords ScanEnvironment(std::span<const OptionSpec> specs);

// For an option of Slurm's that cannot change anything here.
template <typename State>
Verdict Ignore(State&, const Given&) {
  return {};
}

// "WHAT is not supported by Sluice".
Verdict Unsupported(std::string_view what);

// For an option of Slurm's that Sluice lacks.
template <typename State>
Verdict Refuse(State&, const Given& given) {
  return Unsupported(fmt::format("--{}", given.name));
}

template <typename State>
class OptionTable {
 public:
  OptionTable(const Syntax& syntax, std::span<const Option<State>> options)
      : syntax_(syntax), options_(options.begin(), options.end()) {
    for (const Option<State>& o : options) {
      OptionSpec spec{o.names, o.letter, o.value, o.variables, o.help};
      if (o.apply == &Ignore<State>) spec.use = OptionSpec::Use::kIgnored;
      if (o.apply == &Refuse<State>) spec.use = OptionSpec::Use::kRefused;
      specs_.push_back(spec);
    }
  }

  Verdict ApplyEnvironment(State& state) const { return Apply(ScanEnvironment(specs_), state); }

  Verdict ApplyWords(Words words, State& state, std::vector<std::string>& operands) const {
    ScannedWords scanned;
    RETURN_IF_REFUSED(ScanWords(syntax_, specs_, words, scanned));
    operands = std::move(scanned.operands);
    return Apply(scanned, state);
  }

  // The environment, and then the command line over it.
  Verdict Parse(Words words, State& state, std::vector<std::string>& operands) const {
    RETURN_IF_REFUSED(ApplyEnvironment(state));
    return ApplyWords(words, state, operands);
  }

  // The same for a command that takes no operands.
  Verdict Parse(Words words, State& state) const {
    std::vector<std::string> operands;
    RETURN_IF_REFUSED(Parse(words, state, operands));
    return operands.empty() ? Verdict() : Verdict::Error("Unrecognized option: {}", operands[0]);
  }

 private:
  Verdict Apply(const ScannedWords& scanned, State& state) const {
    for (const auto& [index, given] : scanned.options) {
      RETURN_IF_REFUSED(options_[index].apply(state, given));
    }
    return {};
  }

  Syntax syntax_;
  std::vector<Option<State>> options_;
  std::vector<OptionSpec> specs_;
};

// What follows are the usual things to do with an option.

// Sets a flag, or keeps the latest value.
template <auto kMember, typename State>
Verdict Store(State& state, const Given& given) {
  if constexpr (std::is_same_v<decltype(state.*kMember), bool&>) {
    state.*kMember = true;
  } else {
    state.*kMember = given.value;
  }
  return {};
}

template <auto kMember, auto kValue, typename State>
Verdict Assign(State& state, const Given&) {
  state.*kMember = kValue;
  return {};
}

// For --me.
template <auto kMember, typename State>
Verdict StoreOwnUid(State& state, const Given&) {
  state.*kMember = std::to_string(getuid());
  return {};
}

// Adds to a list with commas between its items.
template <auto kMember, typename State>
Verdict Accumulate(State& state, const Given& given) {
  std::string& list = state.*kMember;
  list += (list.empty() ? "" : ",") + given.value;
  return {};
}

// For --json[=PARSER], whose value may only name the one shape that Sluice writes.
Verdict CheckParser(std::string_view parser);
template <auto kMember, typename State>
Verdict StoreJson(State& state, const Given& given) {
  state.*kMember = true;
  return CheckParser(given.value);
}

}  // namespace sluice::cli
