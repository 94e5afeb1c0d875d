#include "common/config/settings.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/base/strings.h"
#include "common/config/fetched.h"
#include "common/config/misplaced_keys.h"
#include "common/config/setting_keys.h"
#include "common/config/setting_values.h"
#include "common/config/settings_reader.h"
#include "common/config/values.h"

namespace sluice {
namespace conf {
namespace {

constexpr Choice<Record> kRecords[] = {{"NodeName", Record::kNode},
                                       {"PartitionName", Record::kPartition},
                                       {"NodeSet", Record::kNodeSet},
                                       {"DownNodes", Record::kDownNodes}};

bool IsOff(std::string_view value) {
  bool on = true;
  return value.empty() || EqualsIgnoringCase(value.substr(value.find('/') + 1), "none") ||
         (Parse(value, on).ok() && !on);
}

// Of two keys, only some values are implemented.
SettingKey::Use UseOfPlugins(std::string_view key, std::string_view value) {
  const auto all_among = [&](std::string_view known) {
    return std::ranges::all_of(SplitList(value), [&](std::string_view name) {
      return ListContains(known, ToLower(name.substr(name.find('/') + 1)));
    });
  };
  if (key == "JobSubmitPlugins" && !all_among("lua,none")) return SettingKey::Use::kGuard;
  if (key == "JobCompType" && !all_among("filetxt,script,none")) return SettingKey::Use::kUnneeded;
  return SettingKey::Use::kUsed;
}

Status ApplySetting(const Word& word, const Line& line, Settings& settings) {
  const SettingKey* const key = FindRow(SettingKeys(), word.key);
  if (key == nullptr) {
    if (FindRow(kRecords, word.key) != nullptr) return Invalid("{} must begin a line", word.key);
    RETURN_IF_REFUSED(RefuseMisplaced(word));
    std::vector<std::string_view> known = NamesIn(SettingKeys());
    for (const auto& record : kRecords) known.push_back(record.name);
    return UnknownKey(word.key, known);
  }
  settings.given[key->name] = word.value;
  SettingKey::Use use = key->use;
  if (use == SettingKey::Use::kUsed) {
    if (key->apply != nullptr) RETURN_IF_REFUSED(Explain(key->apply(word.value, settings), word));
    use = UseOfPlugins(key->name, word.value);
    if (use == SettingKey::Use::kUsed) return {};
  }
  if (use == SettingKey::Use::kUnneeded) {
    settings.warnings.push_back(fmt::format("{}: {} has no effect", line.Place(), key->name));
  } else if (!IsOff(word.value)) {
    settings.unenforced.push_back(
        fmt::format("{}: {}={} is not implemented", line.Place(), key->name, word.value));
  }
  return {};
}

}  // namespace

Result<Settings> ReadSettings(const Files& files, const std::string& path,
                              const std::function<Status(Record, const Line&)>& visit) {
  Settings settings;
  settings.path = path;
  RETURN_IF_REFUSED(ReadLines(files, path, settings.cluster_name, [&](const Line& line) -> Status {
    if (const auto* record = FindRow(kRecords, line.FirstKey())) return visit(record->value, line);
    ASSIGN_OR_RETURN(const std::vector<Word> words, line.Words());
    for (const Word& word : words) RETURN_IF_REFUSED(ApplySetting(word, line, settings));
    return {};
  }));
  for (const auto complete : CompletingSteps())
    RETURN_IF_REFUSED(files.Judge({.file = path}, complete(settings)));
  return settings;
}

}  // namespace conf

namespace {

constexpr std::string_view kRootsCluster = "/var/lib/sluice";

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<std::string> Absolute(std::string_view path) {
  if (path.starts_with('/')) return std::string(path);
  const std::unique_ptr<char, decltype(&std::free)> here(getcwd(nullptr, 0), &std::free);
  if (!here) return SystemFailure("cannot find the current directory");
  return fmt::format("{}/{}", here.get(), path);
}

}  // namespace

Parameters::Parameters(std::string_view list) : text_(list) {}

bool Parameters::Has(std::string_view name) const {
  for (const std::string_view word : SplitList(text_)) {
    if (EqualsIgnoringCase(SplitOnce(word, '=').first, name)) return true;
  }
  return false;
}

std::optional<std::string_view> Parameters::Value(std::string_view name) const {
  std::optional<std::string_view> last;
  for (const std::string_view word : SplitList(text_)) {
    const auto [key, value] = SplitOnce(word, '=');
    if (value && EqualsIgnoringCase(key, name)) last = value;
  }
  return last;
}

int64_t Parameters::Number(std::string_view name, int64_t fallback) const {
  return ParseNumber<int64_t>(Value(name).value_or("")).value_or(fallback);
}

std::string LocalClusterFolder() {
  if (!Variable("SLUICE_HOME").empty()) return std::string(Variable("SLUICE_HOME"));
  if (geteuid() == 0) return std::string(kRootsCluster);
  if (!Variable("XDG_STATE_HOME").empty())
    return fmt::format("{}/sluice", Variable("XDG_STATE_HOME"));
  return fmt::format("{}/.local/state/sluice", Variable("HOME"));
}

Result<std::string> FindConfigFile(std::string_view given) {
  if (given.empty()) given = Variable("SLURM_CONF");
  if (!given.empty()) return Absolute(given);
  const std::string local = LocalClusterFolder();
  if (!Variable("SLUICE_HOME").empty()) return Absolute(local + "/slurm.conf");
  const std::string_view folders[] = {"/etc/slurm", "/etc/slurm-llnl", conf::kFetchedFolder, local,
                                      kRootsCluster};
  for (const std::string_view folder : folders) {
    const std::string path = fmt::format("{}/slurm.conf", folder);
    if (access(path.c_str(), F_OK) == 0) return Absolute(path);
  }
  return conf::Invalid("no slurm.conf in /etc/slurm or /etc/slurm-llnl")
      .Hint("set SLURM_CONF to its path, or start a cluster on this machine with `sluice up`");
}

Result<Settings> LoadSettings(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string absolute, FindConfigFile(path));
  return conf::ReadSettings({}, absolute, [](conf::Record, const conf::Line&) { return Status(); });
}

}  // namespace sluice
