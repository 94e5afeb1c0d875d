#include "common/config/config.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "common/base/strings.h"
#include "common/config/node_lines.h"
#include "common/config/partition_keys.h"
#include "common/config/settings_reader.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"

namespace sluice {
namespace {

using conf::Invalid;
using conf::Line;
using conf::Record;

// A line that is read once all the nodes are known, since it may come before theirs.
struct Deferred {
  Record record;
  std::string text;
  std::string file;
  int number;
};

Status AddPartition(const Line& line, v1::PartitionSpec& defaults, Config& config) {
  v1::PartitionSpec spec = defaults;
  ASSIGN_OR_RETURN(const std::vector<conf::Word> words, line.Words());
  for (const auto& [key, value] : words) RETURN_IF_REFUSED(ApplyPartitionKey(key, value, spec));
  if (EqualsIgnoringCase(spec.name(), "DEFAULT")) {
    defaults = spec;
    return {};
  }
  if (spec.name().empty()) return Invalid("PartitionName names no partition");
  RETURN_IF_REFUSED(ResolveNodeNames(config, spec.nodes()));
  for (v1::PartitionSpec& earlier : config.partitions) {
    if (earlier.name() == spec.name()) return Invalid("partition {} is defined twice", spec.name());
    if (earlier.is_default() && spec.is_default()) {
      earlier.set_is_default(false);
      config.settings.warnings.push_back(fmt::format("{}: {} replaces {} as the default partition",
                                                     line.Place(), spec.name(), earlier.name()));
    }
  }
  config.partitions.push_back(std::move(spec));
  return {};
}

Status ApplyDeferred(std::vector<Deferred> lines, Config& config) {
  std::ranges::stable_partition(lines,
                                [](const auto& line) { return line.record == Record::kNodeSet; });
  v1::PartitionSpec defaults;
  for (Deferred& deferred : lines) {
    const Line line{std::move(deferred.text), deferred.file, deferred.number};
    Status done = deferred.record == Record::kNodeSet     ? conf::AddNodeSet(line, config)
                  : deferred.record == Record::kDownNodes ? conf::MarkNodesDown(line, config)
                                                          : AddPartition(line, defaults, config);
    if (!done.ok()) return std::move(done).refusal().At(line.Place());
  }
  return {};
}

// There is no slurmdbd, but what its file promises users still holds.
Status ReadDatabaseConf(const conf::Files& files, Settings& settings) {
  const std::string path = conf::Beside(settings.path, "slurmdbd.conf");
  if (!files.Exists(path)) return {};
  return conf::ReadLines(files, path, settings.cluster_name, [&](const Line& line) -> Status {
    // Other lines may hold a password, which must not get into a message.
    const bool tracks = EqualsIgnoringCase(line.FirstKey(), "TrackWCKey");
    if (!tracks && !EqualsIgnoringCase(line.FirstKey(), "PrivateData")) return {};
    ASSIGN_OR_RETURN(const std::vector<conf::Word> words, line.Words());
    const conf::Word& word = words.front();
    if (tracks) {
      bool track = false;
      RETURN_IF_REFUSED(conf::Explain(conf::Parse(word.value, track), word));
      settings.track_wckey |= track;
    } else {
      settings.private_data =
          Parameters(fmt::format("{},{}", settings.private_data.text(), word.value));
    }
    return {};
  });
}

Status RefuseUnenforced(const Settings& settings) {
  if (settings.unenforced.empty()) return {};
  return Invalid("{}", Join(settings.unenforced, "; "))
      .Hint("running without it would drop a safeguard silently; remove the line to accept that");
}

Result<Config> Read(const conf::Files& files, const std::string& path) {
  Config config;
  conf::NodeLine node_defaults;
  std::vector<Deferred> deferred;
  std::set<std::string> seen;
  const auto visit = [&](Record record, const Line& line) -> Status {
    if (record != Record::kNode) {
      deferred.push_back({record, line.text, std::string(line.file), line.number});
      return {};
    }
    RETURN_IF_REFUSED(conf::AddNodes(line, node_defaults, config));
    for (size_t i = seen.size(); i < config.nodes.size(); ++i) {
      const std::string& name = config.nodes[i].name;
      if (!seen.insert(name).second) return Invalid("node {} is defined twice", name);
    }
    return {};
  };
  ASSIGN_OR_RETURN(Settings settings, conf::ReadSettings(files, path, visit));
  std::ranges::move(config.settings.warnings, std::back_inserter(settings.warnings));
  config.settings = std::move(settings);

  std::ranges::sort(config.nodes, HostLess, &NodeConfig::name);
  RETURN_IF_REFUSED(ApplyDeferred(std::move(deferred), config));
  RETURN_IF_REFUSED(conf::ReadGresConf(files, config));
  RETURN_IF_REFUSED(conf::ReadTopologyConf(files, config));
  RETURN_IF_REFUSED(ReadDatabaseConf(files, config.settings));
  RETURN_IF_REFUSED(RefuseUnenforced(config.settings));
  return config;
}

}  // namespace

Result<Config> LoadConfig(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string absolute, FindConfigFile(path));
  return Read({}, absolute);
}

Result<Config> ParseConfig(const std::map<std::string, std::string>& files) {
  return Read(conf::Files(files), "slurm.conf");
}

std::optional<uint32_t> FindNode(const Config& config, std::string_view name) {
  const auto found =
      std::ranges::lower_bound(config.nodes, name, HostLess,
                               [](const NodeConfig& node) { return std::string_view(node.name); });
  if (found == config.nodes.end() || found->name != name) return std::nullopt;
  return found - config.nodes.begin();
}

Result<std::vector<uint32_t>> ResolveNodeNames(const Config& config, std::string_view hostlist) {
  const Result<std::vector<std::string>> names = ExpandHostlist(hostlist);
  if (!names.ok()) return Refusal(Error::kInvalidNodeName).Hint("{}", names.refusal().ToString());
  std::vector<uint32_t> positions;
  bool all = false;
  for (const std::string& name : *names) {
    if (const std::optional<uint32_t> node = FindNode(config, name)) {
      positions.push_back(*node);
    } else if (const auto set = config.node_sets.find(name); set != config.node_sets.end()) {
      for (const std::string& member : set->second) positions.push_back(*FindNode(config, member));
    } else if (EqualsIgnoringCase(name, "ALL")) {
      all = true;
    } else {
      return Refusal(Error::kInvalidNodeName).Hint("there is no node named {}", name);
    }
  }
  if (all) {
    positions.resize(config.nodes.size());
    std::iota(positions.begin(), positions.end(), 0);
  }
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

}  // namespace sluice
