#include "cli/options/foreign_directives.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kPbs = "#PBS";
constexpr std::string_view kLsf = "#BSUB";

std::string Same(std::string_view value) { return std::string(value); }

// "host:/path" names a file on the submitting host.
std::string PbsPath(std::string_view value) {
  return std::string(SplitOnce(value, ':').second.value_or(value));
}

std::string PbsMail(std::string_view letters) {
  std::string events;
  for (const char letter : letters) {
    events += letter == 'b' ? "BEGIN," : letter == 'e' ? "END," : letter == 'a' ? "FAIL," : "NONE,";
  }
  return events;
}

// A bare number is seconds.
std::string PbsTime(std::string_view value) {
  return (value.find(':') == std::string_view::npos ? "0:" : "") + std::string(value);
}

// "[HOURS:]MINUTES".
std::string LsfTime(std::string_view value) {
  return std::string(value) + (value.find(':') == std::string_view::npos ? "" : ":00");
}

std::string LastItem(std::string_view value) { return std::string(Split(value, ',').back()); }
std::string WithAll(std::string_view value) { return "ALL," + std::string(value); }

struct Translation {
  std::string_view marker;
  // An option, or the name of a resource in PBS's -l and -W.
  std::string_view key;
  std::string_view option;
  std::string (*value)(std::string_view);  // Null if the option takes none.
};

constexpr Translation kTranslations[] = {
    {kPbs, "-A", "account", Same},
    {kPbs, "-d", "chdir", Same},
    {kPbs, "-e", "error", PbsPath},
    {kPbs, "-h", "hold", nullptr},
    {kPbs, "-J", "array", Same},
    {kPbs, "-M", "mail-user", Same},
    {kPbs, "-m", "mail-type", PbsMail},
    {kPbs, "-N", "job-name", Same},
    {kPbs, "-o", "output", PbsPath},
    {kPbs, "-q", "partition", Same},
    {kPbs, "-t", "array", Same},
    {kPbs, "-V", "export=ALL", nullptr},
    {kPbs, "-v", "export", WithAll},
    {kPbs, "depend", "dependency", Same},
    {kPbs, "file", "tmp", Same},
    {kPbs, "gpus", "gpus-per-node", Same},
    {kPbs, "mem", "mem", Same},
    {kPbs, "mpiprocs", "ntasks-per-node", Same},
    {kPbs, "ncpus", "mincpus", Same},
    {kPbs, "ngpus", "gpus-per-node", Same},
    {kPbs, "nodes", "nodes", Same},
    {kPbs, "pmem", "mem-per-cpu", Same},
    {kPbs, "ppn", "ntasks-per-node", Same},
    {kPbs, "procs", "ntasks", Same},
    {kPbs, "select", "nodes", Same},
    {kPbs, "walltime", "time", PbsTime},
    {kLsf, "-cwd", "chdir", Same},
    {kLsf, "-e", "error", Same},
    {kLsf, "-J", "job-name", Same},
    {kLsf, "-M", "mem-per-cpu", Same},
    {kLsf, "-m", "nodelist", Same},
    {kLsf, "-n", "ntasks", LastItem},
    {kLsf, "-o", "output", Same},
    {kLsf, "-q", "partition", Same},
    {kLsf, "-W", "time", LsfTime},
    {kLsf, "-x", "exclusive", nullptr},
};

// The "KEY=VALUE" items of "nodes=2:ppn=4,walltime=1:00:00". A colon begins one only before a key.
std::vector<std::string> SplitResources(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view group : SplitList(list)) {
    const size_t first = items.size();
    for (const std::string_view piece : Split(group, ':')) {
      const bool continues = items.size() > first && piece.find('=') == std::string_view::npos &&
                             !items.back().starts_with("ppn") && !items.back().starts_with("nodes");
      if (continues) {
        items.back().append(":").append(piece);
      } else {
        items.emplace_back(piece);
      }
    }
  }
  return items;
}

}  // namespace

bool IsForeignMarker(std::string_view marker) { return marker == kPbs || marker == kLsf; }

std::vector<std::string> TranslateDirective(std::string_view marker,
                                            std::span<const std::string> words,
                                            std::vector<std::string>& options) {
  std::vector<std::string> unknown;
  const auto translate = [&](std::string_view key, std::string_view value) {
    const auto* found = std::ranges::find_if(
        kTranslations, [&](const Translation& t) { return t.marker == marker && t.key == key; });
    if (found == std::end(kTranslations)) {
      unknown.emplace_back(key);
    } else {
      options.push_back(fmt::format("--{}{}", found->option,
                                    found->value ? '=' + found->value(value) : std::string()));
    }
  };
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::string_view key = marker == kPbs ? word.substr(0, 2) : word;
    std::string_view value = word.substr(key.size());
    if (value.empty() && i + 1 < words.size() && !words[i + 1].starts_with('-')) value = words[++i];
    if (marker != kPbs || (key != "-l" && key != "-W")) {
      translate(key, value);
      continue;
    }
    for (const std::string& item : SplitResources(value)) {
      const auto [resource, amount] = SplitOnce(item, '=');
      translate(resource, amount.value_or(""));
    }
  }
  return unknown;
}

}  // namespace sluice::cli
