#include "common/config/config.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "common/base/strings.h"
#include "common/config/config_reader.h"
#include "common/config/containment_conf.h"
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
  if (spec.name().find('=') != std::string::npos)
    return Invalid("partition \"{}\" has = in its name", spec.name())
        .Hint("quote each value by itself");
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

Status ApplyDeferred(const conf::Files& files, std::vector<Deferred> lines, Config& config) {
  std::ranges::stable_partition(lines,
                                [](const auto& line) { return line.record == Record::kNodeSet; });
  v1::PartitionSpec defaults;
  for (Deferred& deferred : lines) {
    const Line line{std::move(deferred.text), deferred.file, deferred.number};
    Status done = deferred.record == Record::kNodeSet     ? conf::AddNodeSet(line, config)
                  : deferred.record == Record::kDownNodes ? conf::MarkNodesDown(line, config)
                                                          : AddPartition(line, defaults, config);
    RETURN_IF_REFUSED(files.Judge(line, std::move(done)));
  }
  return {};
}

// There is no slurmdbd, but what its file promises users still holds.
Status ReadDatabaseConf(const conf::Files& files, Settings& settings) {
  const std::string path = conf::Beside(settings.path, "slurmdbd.conf");
  if (!files.Exists(path)) return {};
  // It holds a password, so few who check a configuration can read it.
  if (files.is_reviewed() && !files.Read(path).ok()) {
    settings.warnings.push_back(fmt::format("{} cannot be read, so it is not checked", path));
    return {};
  }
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

// Even a faulty line leaves each of its names defined once, so that a review does not go on to
// blame the lines that use them.
Status AddNodeLine(const Line& line, conf::NodeLine& defaults, std::set<std::string>& seen,
                   Config& config) {
  const std::ptrdiff_t before = std::ssize(config.nodes);
  Status added = conf::AddNodes(line, defaults, config);
  if (!added.ok()) {
    const std::string_view rest = Trim(SplitOnce(line.text, '=').second.value_or(""));
    const Line names{fmt::format("NodeName={}", rest.substr(0, rest.find_first_of(" \t")))};
    if (conf::NodeLine plain; !conf::AddNodes(names, plain, config).ok()) return added;
  }
  const auto is_repeated = [&](const NodeConfig& node) {
    if (seen.insert(node.name).second) return false;
    if (added.ok()) added = Invalid("node {} is defined twice", node.name);
    return true;
  };
  config.nodes.erase(std::remove_if(config.nodes.begin() + before, config.nodes.end(), is_repeated),
                     config.nodes.end());
  return added;
}

Status AddDynamicNodes(const std::vector<std::string>& lines, std::set<std::string>& seen,
                       Config& config) {
  for (const std::string& text : lines) {
    conf::NodeLine no_defaults;
    const size_t count = config.nodes.size();
    RETURN_IF_REFUSED(conf::AddNodes({text, "a dynamic node"}, no_defaults, config));
    if (config.nodes.size() != count + 1) return Invalid("{}: expected one node", text);
    config.nodes.back().dynamic = true;
    if (!seen.insert(config.nodes.back().name).second) config.nodes.pop_back();
  }
  return {};
}

}  // namespace

Result<Config> conf::ReadConfig(const Files& files, const std::string& path,
                                const std::vector<std::string>& more_nodes) {
  Config config;
  conf::NodeLine node_defaults;
  std::vector<Deferred> deferred;
  std::set<std::string> seen;
  const auto visit = [&](Record record, const Line& line) -> Status {
    if (record != Record::kNode) {
      deferred.push_back({record, line.text, std::string(line.file), line.number});
      return {};
    }
    return AddNodeLine(line, node_defaults, seen, config);
  };
  ASSIGN_OR_RETURN(Settings settings, conf::ReadSettings(files, path, visit));
  std::ranges::move(config.settings.warnings, std::back_inserter(settings.warnings));
  config.settings = std::move(settings);

  RETURN_IF_REFUSED(AddDynamicNodes(more_nodes, seen, config));
  std::ranges::sort(config.nodes, HostLess, &NodeConfig::name);
  RETURN_IF_REFUSED(ApplyDeferred(files, std::move(deferred), config));
  RETURN_IF_REFUSED(conf::ReadGresConf(files, config));
  RETURN_IF_REFUSED(conf::ReadTopologyConf(files, config));
  RETURN_IF_REFUSED(conf::ReadContainmentConf(files, config));
  RETURN_IF_REFUSED(ReadDatabaseConf(files, config.settings));
  if (!files.is_reviewed()) RETURN_IF_REFUSED(RefuseUnenforced(config.settings));
  return config;
}

Result<Config> LoadConfig(const std::string& path, const std::vector<std::string>& more_nodes) {
  ASSIGN_OR_RETURN(const std::string absolute, FindConfigFile(path));
  return conf::ReadConfig({}, absolute, more_nodes);
}

Result<Config> ParseConfig(const std::map<std::string, std::string>& files) {
  return conf::ReadConfig(conf::Files(files), "slurm.conf");
}

IndexSet SystemCpus(const NodeConfig& node) {
  const uint32_t sockets = std::max(node.hardware.sockets(), 1U);
  const uint32_t per_socket = std::max(node.hardware.cores_per_socket(), 1U);
  const uint32_t cores = std::min(sockets * per_socket, node.hardware.cpus());
  const uint32_t threads = std::max(node.hardware.cpus() / (sockets * per_socket), 1U);
  IndexSet cpus;
  const auto add_core = [&](uint32_t core) {
    for (uint32_t thread = 0; thread < threads && core < cores; ++thread)
      cpus.Add(core * threads + thread);
  };
  for (const uint32_t cpu : IndexSet::Parse(node.cpu_spec_list).value_or(IndexSet{}).ToVector())
    add_core(cpu / threads);
  // The last core of each socket in turn, from the last socket down.
  for (uint32_t i = 0; i < std::min(node.core_spec_count, cores); ++i) {
    add_core(cores < sockets * per_socket ? cores - 1 - i
                                          : (sockets - i % sockets) * per_socket - 1 - i / sockets);
  }
  return cpus;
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
