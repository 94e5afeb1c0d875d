// The lines of `scontrol show config`.
#include <algorithm>

#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/base/version.h"
#include "common/config/setting_keys.h"
#include "common/config/setting_values.h"
#include "common/config/settings.h"
#include "common/config/values.h"
#include "common/notation/time.h"

namespace sluice {
namespace {

using conf::SettingKey;
using Rows = std::vector<std::pair<std::string, std::string>>;

std::string OrNull(std::string text) { return text.empty() ? "(null)" : std::move(text); }

std::string ShowValue(SettingKey::Show show, std::string_view text) {
  using enum SettingKey::Show;
  if (show == kUpper) return ToUpper(text);
  if (show == kSeconds) return fmt::format("{} sec", text);
  if (show == kMinutes) return conf::IsUnlimited(text) ? "UNLIMITED" : fmt::format("{} min", text);
  if (bool yes = false; show == kYesNo && conf::Parse(text, yes).ok()) return yes ? "yes" : "no";
  if (Duration length; show == kTime && conf::ParsePeriod(text, length).ok()) {
    return FormatDuration(length);
  }
  if (const std::optional<User> user = show == kUser ? FindUser(text) : std::nullopt) {
    return fmt::format("{}({})", user->name, user->uid);
  }
  return std::string(text);
}

void AddNumbered(std::string_view name, const std::vector<std::string>& values, Rows& rows) {
  if (values.empty()) rows.emplace_back(name, "(null)");
  for (size_t i = 0; i < values.size(); ++i) {
    rows.emplace_back(fmt::format("{}[{}]", name, i), values[i]);
  }
}

void AddMemory(std::string_view prefix, const MemorySetting& memory, Rows& rows) {
  const bool limited = memory.amount != 0;
  rows.emplace_back(fmt::format("{}{}", prefix, limited && memory.per_cpu ? "CPU" : "Node"),
                    limited ? fmt::to_string(memory.amount) : "UNLIMITED");
}

void AddControllers(const Settings& settings, Rows& rows) {
  std::vector<std::string> hosts;
  for (const auto& [name, address] : settings.controllers) {
    hosts.push_back(name == address ? name : fmt::format("{}({})", name, address));
  }
  AddNumbered("SlurmctldHost", hosts, rows);
}

void AddTrackedTres(const Settings& settings, Rows& rows) {
  std::string list = "cpu,mem,energy,node,billing,fs/disk,vmem,pages";
  for (const std::string_view name : SplitList(settings.accounting_storage_tres.text())) {
    if (!ListContains(list, ToLower(name))) list += "," + ToLower(name);
  }
  rows.emplace_back("AccountingStorageTRES", list);
}

void AddJobDefaults(const Settings& settings, Rows& rows) {
  std::vector<std::string> words;
  for (const std::string_view key : {"DefCpuPerGPU", "DefMemPerGPU"}) {
    if (settings.given.contains(key))
      words.push_back(fmt::format("{}={}", key, settings.given.at(key)));
  }
  rows.emplace_back("JobDefaults", OrNull(Join(words)));
}

// The keys whose lines are not simply the text that was given.
constexpr conf::Choice<void (*)(const Settings&, Rows&)> kDerived[] = {
    {"AccountingStorageTRES", AddTrackedTres},
    {"ClusterName",
     [](const Settings& s, Rows& rows) { rows.emplace_back("ClusterName", s.cluster_name); }},
    {"DefMemPerNode",
     [](const Settings& s, Rows& rows) { AddMemory("DefMemPer", s.default_memory, rows); }},
    {"EnforcePartLimits",
     [](const Settings& s, Rows& rows) {
       constexpr std::string_view kNames[] = {"NO", "ANY", "ALL"};
       rows.emplace_back("EnforcePartLimits", kNames[static_cast<int>(s.enforce_part_limits)]);
     }},
    {"Epilog", [](const Settings& s, Rows& rows) { AddNumbered("Epilog", s.epilog, rows); }},
    {"JobDefaults", AddJobDefaults},
    {"MaxMemPerNode",
     [](const Settings& s, Rows& rows) { AddMemory("MaxMemPer", s.max_memory, rows); }},
    {"Prolog", [](const Settings& s, Rows& rows) { AddNumbered("Prolog", s.prolog, rows); }},
    {"SlurmctldHost", AddControllers},
};

}  // namespace

Rows DescribeSettings(const Settings& settings) {
  Rows rows;
  for (const SettingKey& key : conf::SettingKeys()) {
    if (key.show == SettingKey::Show::kHidden) continue;
    if (const auto* derived = conf::FindRow(kDerived, key.name)) {
      derived->value(settings, rows);
      continue;
    }
    const auto given = settings.given.find(key.name);
    const std::string_view text = given == settings.given.end() ? key.fallback : given->second;
    rows.emplace_back(key.name, OrNull(ShowValue(key.show, text)));
    if (key.name == "SlurmctldPidFile") {
      rows.emplace_back("SLURM_CONF", settings.path);
      rows.emplace_back("SLURM_VERSION", kSlurmVersion);
    }
  }
  return rows;
}

}  // namespace sluice
