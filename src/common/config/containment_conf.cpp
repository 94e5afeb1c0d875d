#include "common/config/containment_conf.h"

#include <cmath>

#include "common/base/strings.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"

namespace sluice::conf {
namespace {

using Cgroup = CgroupSettings;
using Container = ContainerSettings;

Status ParsePercent(std::string_view text, double& percent) {
  constexpr double kMost = 100'000;
  if (text.ends_with('%')) text.remove_suffix(1);
  const std::optional<double> number = ParseNumber<double>(text);
  if (!number || std::isnan(*number) || *number < 0 || *number > kMost)
    return Expected("a percentage such as 100 or 101.5");
  percent = *number;
  return {};
}

Status SetPlugin(std::string_view text, Cgroup& cgroup) {
  constexpr Choice<bool> kPlugins[] = {
      {"autodetect", true}, {"cgroup/v1", true}, {"cgroup/v2", true}, {"disabled", false}};
  return Choose(text, kPlugins, cgroup.enabled);
}

constexpr Key<Cgroup> kCgroupKeys[] = {
    {"AllowedDevicesFile"},
    {"AllowedKmemSpace"},
    {"AllowedRAMSpace", kRead<ParsePercent, &Cgroup::allowed_ram>},
    {"AllowedSwapSpace", kRead<ParsePercent, &Cgroup::allowed_swap>},
    {"CgroupAutomount"},
    {"CgroupJobIdPaths"},
    {"CgroupMountpoint"},
    {"CgroupPlugin", SetPlugin},
    {"CgroupReleaseAgentDir"},
    {"CgroupSlice"},
    {"ConstrainCores", kSet<&Cgroup::constrain_cores>},
    {"ConstrainDevices", kSet<&Cgroup::constrain_devices>},
    {"ConstrainKmemSpace"},
    {"ConstrainRAMSpace", kSet<&Cgroup::constrain_ram>},
    {"ConstrainSwapSpace", kSet<&Cgroup::constrain_swap>},
    {"EnableControllers"},
    {"EnableExtraControllers"},
    {"IgnoreSystemd"},
    {"IgnoreSystemdOnFailure"},
    {"MaxKmemPercent"},
    {"MaxRAMPercent", kRead<ParsePercent, &Cgroup::max_ram>},
    {"MaxSwapPercent", kRead<ParsePercent, &Cgroup::max_swap>},
    {"MemorySwappiness"},
    {"MinKmemSpace"},
    {"MinRAMSpace", kRead<ParseMebibytes, &Cgroup::min_ram>},
    {"SignalChildrenProcesses"},
    {"SystemdTimeout"},
    {"TaskAffinity"},
};

Status SetBasePath(std::string_view text, Container& container) {
  container.enabled = !EqualsIgnoringCase(text, "none");
  if (container.enabled && !text.starts_with('/')) return Expected("an absolute path, or none");
  container.base_path = container.enabled ? text : "";
  return {};
}

Status SetDirs(std::string_view text, Container& container) {
  container.dirs.clear();
  for (const std::string_view dir : SplitList(text)) {
    if (!dir.starts_with('/') || dir == "/") return Expected("absolute paths, with commas between");
    container.dirs.emplace_back(dir);
  }
  return {};
}

Status Unimplemented(std::string_view /*text*/, Container& /*container*/) {
  return Invalid("this is not implemented");
}

constexpr Key<Container> kContainerKeys[] = {
    {"AutoBasePath", kSet<&Container::auto_base_path>},
    {"BasePath", SetBasePath},
    {"CloneNSEpilog", Unimplemented},
    {"CloneNSEpilog_Wait"},
    {"CloneNSScript", Unimplemented},
    {"CloneNSScript_Wait"},
    {"Dirs", SetDirs},
    {"EntireStepInNS"},
    {"InitScript", kSet<&Container::init_script>},
    {"NodeName"},
    {"Shared", kSet<&Container::shared>},
};

// The keys that stand alone hold for every node, wherever in the file they are.
Status ReadContainers(const Files& files, const std::string& path, Config& config) {
  const std::string& cluster = config.settings.cluster_name;
  const auto names_nodes = [](const Line& line) {
    return EqualsIgnoringCase(line.FirstKey(), "NodeName");
  };
  RETURN_IF_REFUSED(ReadLines(files, path, cluster, [&](const Line& line) {
    return names_nodes(line) ? Status() : ApplyLine(line, kContainerKeys, config.container);
  }));
  return ReadLines(files, path, cluster, [&](const Line& line) -> Status {
    if (!names_nodes(line)) return {};
    Container own = config.container;
    ASSIGN_OR_RETURN(const std::vector<Word> words, line.Words());
    RETURN_IF_REFUSED(ApplyWords(words, kContainerKeys, own));
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(words.front().value));
    for (const std::string& name : names) config.containers[name] = own;
    return {};
  });
}

}  // namespace

Status ReadContainmentConf(const Files& files, Config& config) {
  const Settings& settings = config.settings;
  if (const std::string path = Beside(settings.path, "cgroup.conf"); files.Exists(path)) {
    RETURN_IF_REFUSED(ReadLines(files, path, settings.cluster_name, [&](const Line& line) {
      return ApplyLine(line, kCgroupKeys, config.cgroup);
    }));
  }
  for (const char* name : {"job_container.conf", "namespace.conf"}) {
    if (const std::string path = Beside(settings.path, name);
        settings.private_tmp && files.Exists(path))
      return ReadContainers(files, path, config);
  }
  return {};
}

}  // namespace sluice::conf
