#include "common/config/node_lines.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"
#include "common/notation/index_set.h"

namespace sluice::conf {
namespace {

Status ParseState(std::string_view text, NodeConfig::State& state) {
  using enum NodeConfig::State;
  // A cloud node is out of sight until its daemon registers, as a future one is.
  static constexpr Choice<NodeConfig::State> kStates[] = {
      {"UNKNOWN", kUnknown}, {"IDLE", kUnknown},  {"UP", kUnknown}, {"DOWN", kDown},
      {"DRAIN", kDrain},     {"DRAINED", kDrain}, {"FAIL", kFail},  {"FAILING", kFail},
      {"FUTURE", kFuture},   {"CLOUD", kFuture}};
  return Choose(text, kStates, state);
}

template <bool kPerBoard>
Status SetSockets(std::string_view text, NodeLine& line) {
  line.sockets_are_per_board = kPerBoard;
  return Parse(text, line.sockets);
}

Status SetGres(std::string_view text, NodeLine& line) {
  line.shared.gres_text = text;
  return ParseGres(text, line.shared.gres);
}

Status SetSystemCpus(std::string_view text, NodeLine& line) {
  const std::optional<IndexSet> cpus = IndexSet::Parse(text, UINT16_MAX);
  if (!cpus) return Expected("CPU numbers such as 0-1,8");
  line.shared.cpu_spec_list = cpus->ToString();
  return {};
}

template <auto Member>
constexpr auto kShared = kSet<&NodeLine::shared, Member>;

constexpr Key<NodeLine> kNodeKeys[] = {
    {"BcastAddr"},
    {"Boards", kSet<&NodeLine::boards>},
    {"CoreSpecCount", kShared<&NodeConfig::core_spec_count>},
    {"CoresPerSocket", kSet<&NodeLine::cores_per_socket>},
    {"CpuBind"},
    {"CPUs", kSet<&NodeLine::cpus>},
    {"CpuSpecList", SetSystemCpus},
    {"Feature", kShared<&NodeConfig::features>},
    {"Features", kShared<&NodeConfig::features>},
    {"Gres", SetGres},
    {"MemSpecLimit", kRead<ParseMebibytes, &NodeLine::shared, &NodeConfig::mem_spec_limit>},
    {"NodeAddr", kSet<&NodeLine::addresses>},
    {"NodeHostname", kSet<&NodeLine::hostnames>},
    {"NodeName", kSet<&NodeLine::names>},
    {"Parameters"},
    {"Port", kSet<&NodeLine::ports>},
    {"Procs", kSet<&NodeLine::cpus>},
    {"RealMemory", kRead<ParseMebibytes, &NodeLine::memory>},
    {"Reason", kShared<&NodeConfig::reason>},
    {"RestrictedCoresPerGPU"},
    {"Sockets", SetSockets<false>},
    {"SocketsPerBoard", SetSockets<true>},
    {"State", kRead<ParseState, &NodeLine::shared, &NodeConfig::state>},
    {"ThreadsPerCore", kSet<&NodeLine::threads_per_core>},
    {"TmpDisk", kRead<ParseMebibytes, &NodeLine::tmp_disk>},
    {"Topology"},
    {"Weight", kRead<ParseLimit, &NodeLine::shared, &NodeConfig::weight>},
};

Result<v1::Hardware> DeriveHardware(const NodeLine& given, const Line& line, Settings& settings) {
  const uint64_t boards = std::max<uint16_t>(given.boards, 1);
  const uint64_t cores = std::max<uint16_t>(given.cores_per_socket, 1);
  const uint64_t threads = std::max<uint16_t>(given.threads_per_core, 1);
  uint64_t sockets = given.sockets * (given.sockets_are_per_board ? boards : 1);
  if (sockets == 0) sockets = std::max(given.cpus / (cores * threads), boards);

  // CPUs may count threads, cores or sockets.
  const uint64_t all = sockets * cores * threads;
  if (all > UINT16_MAX) return Invalid("a node has at most {} CPUs", UINT16_MAX);
  const bool consistent =
      given.cpus == all || given.cpus == sockets * cores || given.cpus == sockets;
  if (!consistent && given.cpus != 0) {
    settings.warnings.push_back(
        fmt::format("{}: CPUs={} is not the number of sockets, cores or threads; using {}",
                    line.Place(), given.cpus, all));
  }
  v1::Hardware hardware;
  hardware.set_cpus(consistent ? given.cpus : all);
  hardware.set_boards(boards);
  hardware.set_sockets(sockets);
  hardware.set_cores_per_socket(cores);
  hardware.set_threads_per_core(threads);
  hardware.set_memory(given.memory);
  hardware.set_tmp_disk(given.tmp_disk);
  return hardware;
}

// One entry for each of `fallback`. A single value serves all the nodes.
Result<std::vector<std::string>> PerNode(const Word& word,
                                         const std::vector<std::string>& fallback) {
  if (word.value.empty()) return fallback;
  ASSIGN_OR_RETURN(std::vector<std::string> values, ExpandHostlist(word.value));
  if (values.size() == 1) return std::vector(fallback.size(), values[0]);
  if (values.size() < fallback.size()) {
    return Invalid("{} has {} entries for {} nodes", word.key, values.size(), fallback.size());
  }
  values.resize(fallback.size());
  return values;
}

Result<std::vector<uint32_t>> PortsFor(std::string_view text, size_t nodes) {
  const std::optional<IndexSet> ports = IndexSet::Parse(text, UINT16_MAX);
  if (!ports || (ports->size() > 1 && ports->size() != nodes)) {
    return Invalid("Port={}: expected one port, or one for each node", text);
  }
  if (ports->size() > 1) return ports->ToVector();
  return std::vector(nodes, ports->empty() ? 0 : ports->first());
}

struct NodeGroup {
  std::string name;
  std::string nodes;
  std::string feature;
  NodeConfig::State state = NodeConfig::State::kDown;
  std::string reason = "Set in slurm.conf";
};

constexpr Key<NodeGroup> kNodeSetKeys[] = {{"NodeSet", kSet<&NodeGroup::name>},
                                           {"Nodes", kSet<&NodeGroup::nodes>},
                                           {"Feature", kSet<&NodeGroup::feature>}};

constexpr Key<NodeGroup> kDownNodesKeys[] = {{"DownNodes", kSet<&NodeGroup::nodes>},
                                             {"Reason", kSet<&NodeGroup::reason>},
                                             {"State", kRead<ParseState, &NodeGroup::state>}};

// "a&b" takes the nodes that have both, and "a|b" or "a,b" those that have either.
bool HasFeatures(const NodeConfig& node, std::string expression) {
  std::ranges::replace(expression, '|', ',');
  return std::ranges::any_of(SplitList(expression), [&](std::string_view all) {
    return std::ranges::all_of(SplitList(all, '&'), [&](std::string_view feature) {
      return ListContains(node.features, feature);
    });
  });
}

}  // namespace

Status AddNodes(const Line& line, NodeLine& defaults, Config& config) {
  NodeLine given = defaults;
  RETURN_IF_REFUSED(ApplyLine(line, kNodeKeys, given));
  if (EqualsIgnoringCase(given.names, "DEFAULT")) {
    defaults = given;
    return {};
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(given.names));
  if (names.empty()) return Invalid("NodeName names no node");
  const auto fits = [](char c) { return c >= ' ' && c <= '~' && c != '=' && c != '/'; };
  if (!std::ranges::all_of(given.names, fits)) {
    return Invalid("NodeName={}: expected host names", given.names);
  }
  ASSIGN_OR_RETURN(const auto hostnames, PerNode({"NodeHostname", given.hostnames}, names));
  ASSIGN_OR_RETURN(const auto addresses, PerNode({"NodeAddr", given.addresses}, hostnames));
  ASSIGN_OR_RETURN(const auto ports, PortsFor(given.ports, names.size()));
  ASSIGN_OR_RETURN(given.shared.hardware, DeriveHardware(given, line, config.settings));
  if (config.nodes.size() + names.size() > kMaxHostlistNames) return Invalid("too many nodes");
  for (size_t i = 0; i < names.size(); ++i) {
    NodeConfig& node = config.nodes.emplace_back(given.shared);
    node.name = names[i];
    node.hostname = hostnames[i];
    node.address = addresses[i];
    node.port = ports[i];
  }
  return {};
}

Status AddNodeSet(const Line& line, Config& config) {
  NodeGroup set;
  RETURN_IF_REFUSED(ApplyLine(line, kNodeSetKeys, set));
  if (ResolveNodeNames(config, set.name).ok()) {
    return Invalid("NodeSet={}: the name is empty or already taken", set.name);
  }
  ASSIGN_OR_RETURN(const std::vector<uint32_t> named, ResolveNodeNames(config, set.nodes));
  std::vector<std::string>& members = config.node_sets[set.name];
  for (uint32_t i = 0; i < config.nodes.size(); ++i) {
    if (std::ranges::binary_search(named, i) || HasFeatures(config.nodes[i], set.feature)) {
      members.push_back(config.nodes[i].name);
    }
  }
  return {};
}

Status MarkNodesDown(const Line& line, Config& config) {
  NodeGroup down;
  RETURN_IF_REFUSED(ApplyLine(line, kDownNodesKeys, down));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> named, ResolveNodeNames(config, down.nodes));
  for (const uint32_t i : named) {
    config.nodes[i].state = down.state;
    config.nodes[i].reason = down.reason;
  }
  return {};
}

}  // namespace sluice::conf
