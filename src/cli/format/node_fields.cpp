#include "cli/format/node_fields.h"

#include <cmath>
#include <map>
#include <unordered_map>

#include "cli/format/job_row.h"
#include "common/base/users.h"

namespace sluice::cli {
namespace {

using v1::Node;

const v1::PartitionSpec& SpecOf(const NodeGroup& group) { return group.partition->spec(); }

// The node that stands for a group in the fields that all of them agree in.
const Node& Sample(const NodeGroup& group) {
  return group.nodes.empty() ? Node::default_instance() : *group.nodes.front();
}

using Measure = int64_t (*)(const Node&);

int64_t Cpus(const Node& node) { return node.hardware().cpus(); }
int64_t Sockets(const Node& node) { return node.hardware().sockets(); }
int64_t Cores(const Node& node) { return node.hardware().cores_per_socket(); }
int64_t Threads(const Node& node) { return node.hardware().threads_per_core(); }
int64_t Memory(const Node& node) { return node.hardware().memory(); }
int64_t Disk(const Node& node) { return node.hardware().tmp_disk(); }
int64_t Weight(const Node& node) { return node.weight(); }
int64_t Port(const Node& node) { return node.port(); }

// For a node that has not reported; above every real value.
constexpr int64_t kUnreported = INT64_MAX;
int64_t FreeMemory(const Node& node) {
  return node.has_load() ? node.load().free_memory() : kUnreported;
}
int64_t LoadPercent(const Node& node) {
  return node.has_load() ? std::llround(node.load().cpu_load() * 100) : kUnreported;
}

std::pair<int64_t, int64_t> Extremes(const NodeGroup& group, Measure measure) {
  if (group.nodes.empty()) return {0, 0};
  const auto [least, most] =
      std::ranges::minmax(group.nodes, {}, [measure](const Node* node) { return measure(*node); });
  return {measure(*least), measure(*most)};
}

template <Measure kMeasure>
int64_t Least(const NodeGroup& group) {
  return Extremes(group, kMeasure).first;
}

// "4", or "4+" if some nodes have more.
template <Measure kMeasure>
std::string AtLeast(const NodeGroup& group) {
  const auto [least, most] = Extremes(group, kMeasure);
  return fmt::format("{}{}", least, least == most ? "" : "+");
}

// "4", or "4-8" if some nodes have more.
template <Measure kMeasure>
std::string Spread(const NodeGroup& group) {
  const auto show = [](int64_t value) {
    if (value == kUnreported) return std::string("N/A");
    return kMeasure == LoadPercent ? fmt::format("{}.{:02}", value / 100, value % 100)
                                   : std::to_string(value);
  };
  const auto [least, most] = Extremes(group, kMeasure);
  return least == most ? show(least) : show(least) + '-' + show(most);
}

template <std::string (*kName)(const Node&)>
std::string State(const NodeGroup& group) {
  return group.nodes.empty() ? "n/a" : kName(Sample(group));
}
int64_t Rank(const NodeGroup& group) { return StateRank(Sample(group)); }

int64_t NodeCount(const NodeGroup& group) { return std::ssize(group.nodes); }

std::string NodeList(const NodeGroup& group) {
  std::vector<std::string> names;
  for (const Node* node : group.nodes) names.push_back(node->name());
  return FoldHostlist(names);
}

std::string Availability(const NodeGroup& group) {
  constexpr std::string_view kWords[] = {"up", "down", "drain", "inact"};
  const auto state = static_cast<size_t>(SpecOf(group).state());
  return std::string(state < std::size(kWords) ? kWords[state] : "unknown");
}

std::string Limit(uint32_t minutes) {
  return minutes == kUnlimited ? "infinite" : ShortDuration(60 * int64_t{minutes});
}

std::string JobSize(const NodeGroup& group) {
  const uint32_t least = std::max(SpecOf(group).min_nodes(), 1U);
  const uint32_t most = SpecOf(group).max_nodes();
  if (most == kUnlimited) return fmt::format("{}-infinite", least);
  return least == most ? std::to_string(least) : fmt::format("{}-{}", least, most);
}

std::string Everyone(const std::string& list) {
  return list.empty() || EqualsIgnoringCase(list, "ALL") ? "all" : list;
}

std::string ReasonUser(const NodeGroup& group, bool with_uid) {
  const Node& node = Sample(group);
  if (node.reason().empty()) return "Unknown";
  const std::string name = UserName(node.reason_uid());
  return with_uid ? fmt::format("{}({})", name, node.reason_uid()) : name;
}

constexpr uint8_t kHosts = kSplits | kHostOrder;

constexpr Field<NodeGroup> kNodeFields[] = {
    {0, "AllocMem", "ALLOCMEM", kSplits, nullptr, NUMBER(Sample(row).allocated_memory())},
    {'S', "AllocNodes", "ALLOCNODES", kHosts, TEXT(Everyone(SpecOf(row).alloc_nodes()))},
    {'a', "Available", "AVAIL", kSplits, Availability},
    {'V', "Cluster", "CLUSTER", 0, TEXT("N/A")},
    {0, "Comment", "COMMENT", kSplits, TEXT(OrNull(Sample(row).comment()))},
    {'Y', "Cores", "CORES", kSplitsIfExact, AtLeast<Cores>, Least<Cores>},
    {'c', "CPUs", "CPUS", kSplitsIfExact, AtLeast<Cpus>, Least<Cpus>},
    {'O', "CPUsLoad", "CPU_LOAD", kSplitsIfExact, Spread<LoadPercent>, Least<LoadPercent>},
    {'C', "CPUsState", "CPUS(A/I/O/T)", kHostOrder, TEXT(CpuTally(row).Text())},
    {'L', "DefaultTime", "DEFAULTTIME", kSplits,
     TEXT(SpecOf(row).has_default_time() ? Limit(SpecOf(row).default_time()) : "n/a"),
     NUMBER(SpecOf(row).default_time())},
    {'d', "Disk", "TMP_DISK", kSplitsIfExact, AtLeast<Disk>, Least<Disk>},
    {0, "Extra", "EXTRA", kSplits, TEXT(OrNull(Sample(row).extra()))},
    {'f', "Features", "AVAIL_FEATURES", kSplits, TEXT(OrNull(Sample(row).available_features()))},
    {'b', "features_act", "ACTIVE_FEATURES", kSplits, TEXT(OrNull(Sample(row).active_features()))},
    {'e', "FreeMem", "FREE_MEM", kSplitsIfExact, Spread<FreeMemory>, Least<FreeMemory>},
    {'G', "Gres", "GRES", kSplits, TEXT(OrNull(Sample(row).gres()))},
    {0, "GresUsed", "GRES_USED", kSplits, TEXT(GresUsedText(Sample(row)))},
    {'g', "Groups", "GROUPS", kSplits, TEXT(Everyone(SpecOf(row).allow_groups()))},
    {'B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", kSplits,
     TEXT(CountOrUnlimited(SpecOf(row).max_cpus_per_node())),
     NUMBER(SpecOf(row).max_cpus_per_node())},
    {'m', "Memory", "MEMORY", kSplitsIfExact, AtLeast<Memory>, Least<Memory>},
    {'o', "NodeAddr", "NODE_ADDR", kHosts, TEXT(Sample(row).address())},
    {'A', "NodeAI", "NODES(A/I)", kHostOrder,
     TEXT(fmt::format("{}/{}", NodeTally(row).allocated, NodeTally(row).idle))},
    {'F', "NodeAIOT", "NODES(A/I/O/T)", kHostOrder, TEXT(NodeTally(row).Text())},
    {'n', "NodeHost", "HOSTNAMES", kHosts, TEXT(Sample(row).hostname())},
    {'N', "NodeList", "NODELIST", kHostOrder, NodeList},
    {'D', "Nodes", "NODES", 0, nullptr, NodeCount},
    {'h', "OverSubscribe", "OVERSUBSCRIBE", kSplits, TEXT(OverSubscribeText(SpecOf(row)))},
    {'P', "Partition", "PARTITION", kSplits,
     TEXT(SpecOf(row).name() + (SpecOf(row).is_default() ? "*" : ""))},
    {'R', "PartitionName", "PARTITION", kSplits, TEXT(SpecOf(row).name())},
    {0, "Port", "PORT", kSplitsIfExact, Spread<Port>, Least<Port>},
    {'M', "PreemptMode", "PREEMPT_MODE", kSplits, TEXT(PreemptModeText(*row.partition))},
    {'I', "PriorityJobFactor", "PRIO_JOB_FACTOR", kSplits, nullptr,
     NUMBER(SpecOf(row).priority_job_factor())},
    {'p', "PriorityTier", "PRIO_TIER", kSplits, nullptr, NUMBER(SpecOf(row).priority_tier())},
    {'E', "Reason", "REASON", kSplits, TEXT(Or(Sample(row).reason(), "none"))},
    {'i', "Reservation", "RESERVATION", kSplits, TEXT(Sample(row).reservation())},
    {'r', "Root", "ROOT", kSplits, TEXT(SpecOf(row).root_only() ? "yes" : "no")},
    {'s', "Size", "JOB_SIZE", kHosts, JobSize},
    {'z', "SocketCoreThread", "S:C:T", kSplitsIfExact | kHostOrder,
     TEXT(AtLeast<Sockets>(row) + ':' + AtLeast<Cores>(row) + ':' + AtLeast<Threads>(row))},
    {'X', "Sockets", "SOCKETS", kSplitsIfExact, AtLeast<Sockets>, Least<Sockets>},
    {'t', "StateCompact", "STATE", kSplits, State<CompactState>, Rank},
    {0, "StateComplete", "STATECOMPLETE", kSplits, TEXT(ToLower(State<CompleteState>(row))), Rank},
    {'T', "StateLong", "STATE", kSplits, State<LongState>, Rank},
    {'Z', "Threads", "THREADS", kSplitsIfExact, AtLeast<Threads>, Least<Threads>},
    {'l', "Time", "TIMELIMIT", kSplits, TEXT(Limit(SpecOf(row).max_time())),
     NUMBER(SpecOf(row).max_time())},
    {'H', "TimeStamp", "TIMESTAMP", kSplits, TEXT(ShowTime(Sample(row).reason_time(), "Unknown")),
     NUMBER(Sample(row).reason_time())},
    {'u', "User", "USER", kSplits, TEXT(ReasonUser(row, false))},
    {'U', "UserLong", "USER", kSplits, TEXT(ReasonUser(row, true))},
    {'v', "Version", "VERSION", kSplits, TEXT(Or(Sample(row).host().version(), "N/A"))},
    {'w', "Weight", "WEIGHT", kSplitsIfExact, Spread<Weight>, Least<Weight>},
    // An older name.
    {0, "Priority", "PRIO_TIER", kSplits, nullptr, NUMBER(SpecOf(row).priority_tier())},
    // For sorting: the partitions in the order of slurm.conf.
    {0, "#P", "PARTITION", kSplits, TEXT(SpecOf(row).name()), NUMBER(row.partition_position)},
};

// What the nodes of one line have in common.
std::string KeyOf(const NodeGroup& single, const Grouping& grouping) {
  const uint8_t splitting = grouping.exact ? kSplits | kSplitsIfExact : kSplits;
  std::string key;
  for (const Field<NodeGroup>* field : grouping.shown) {
    if (field->traits & splitting) key.append(field->Show(single)).push_back('\0');
  }
  return key;
}

}  // namespace

std::span<const Field<NodeGroup>> NodeFields() { return kNodeFields; }

Tally NodeTally(const NodeGroup& group) {
  Tally tally;
  for (const Node* node : group.nodes) {
    const bool busy = node->allocated_cpus() > 0 || node->completing();
    const bool idle = node->state() == Node::IDLE && !IsOutOfService(*node);
    ++(busy ? tally.allocated : idle ? tally.idle : tally.other);
  }
  return tally;
}

Tally CpuTally(const NodeGroup& group) {
  Tally tally;
  for (const Node* node : group.nodes) {
    const int64_t allocated = std::min<int64_t>(node->allocated_cpus(), Cpus(*node));
    const int64_t usable = IsOutOfService(*node) ? 0 : node->effective_cpus();
    const int64_t idle = std::max<int64_t>(usable - allocated, 0);
    tally.allocated += allocated;
    tally.idle += idle;
    tally.other += Cpus(*node) - allocated - idle;
  }
  return tally;
}

std::vector<NodeGroup> GroupNodes(const v1::ClusterDescription& cluster, const Grouping& grouping) {
  std::unordered_map<std::string_view, std::vector<const Node*>> members;
  for (const Node& node : cluster.nodes()) {
    if (!grouping.wanted(node)) continue;
    for (const std::string& partition : node.partitions()) members[partition].push_back(&node);
  }
  const bool lists_partitions =
      !grouping.line_per_node && std::ranges::any_of(grouping.shown, [](const auto* field) {
        return field->header == "PARTITION";
      });

  std::vector<NodeGroup> groups;
  std::unordered_map<std::string, size_t> group_by_key;
  for (int position = 0; position < cluster.partitions_size(); ++position) {
    const v1::Partition& partition = cluster.partitions(position);
    const std::string& name = partition.spec().name();
    if (!grouping.partitions.empty() && !ListContains(grouping.partitions, name)) continue;
    if (members[name].empty() && lists_partitions) groups.push_back({&partition, position, {}});
    for (const Node* node : members[name]) {
      NodeGroup single{&partition, position, {node}};
      const size_t index =
          grouping.line_per_node
              ? groups.size()
              : group_by_key.try_emplace(KeyOf(single, grouping), groups.size()).first->second;
      if (index == groups.size()) {
        groups.push_back(std::move(single));
      } else {
        groups[index].nodes.push_back(node);
      }
    }
  }
  // A node of several partitions counts once on a line that spans them.
  const auto before = [](const Node* a, const Node* b) { return HostLess(a->name(), b->name()); };
  for (NodeGroup& group : groups) {
    if (!std::ranges::is_sorted(group.nodes, before)) std::ranges::sort(group.nodes, before);
    group.nodes.erase(std::unique(group.nodes.begin(), group.nodes.end()), group.nodes.end());
  }
  return groups;
}

std::string UserName(uint32_t uid) {
  static std::map<uint32_t, std::string> names{{0, "root"}};
  const auto [entry, is_new] = names.try_emplace(uid);
  if (is_new) entry->second = FindUser(uid).value_or(User{.name = "nobody"}).name;
  return entry->second;
}

std::string OverSubscribeText(const v1::PartitionSpec& spec) {
  switch (spec.oversubscribe()) {
    case v1::PartitionSpec::OVERSUBSCRIBE_YES:
      return fmt::format("YES:{}", spec.oversubscribe_count());
    case v1::PartitionSpec::OVERSUBSCRIBE_FORCE:
      return fmt::format("FORCE:{}", spec.oversubscribe_count());
    default:
      // A partition that gives out whole nodes says so under Exclusive.
      return "NO";
  }
}

std::string PreemptModeText(const v1::Partition& partition) {
  constexpr std::string_view kModes[] = {"OFF", "CANCEL", "REQUEUE", "SUSPEND"};
  const auto mode = static_cast<size_t>(partition.spec().preempt_mode());
  const std::string name(mode < std::size(kModes) ? kModes[mode] : "UNKNOWN");
  if (!partition.gang()) return name;
  return mode == v1::PREEMPT_OFF ? "GANG" : "GANG," + name;
}

std::string GresUsedText(const Node& node) {
  std::vector<std::string> items;
  for (const v1::GresShare& share : node.gres_used()) {
    items.push_back(ShowGres(share, share.name() == "gpu" || !share.devices().empty()));
  }
  return OrNull(Join(items));
}

std::string JobDefaultsText(const v1::PartitionSpec& spec) {
  std::vector<std::string> items;
  if (const auto cpus = spec.default_cpus_per_gpu()) {
    items.push_back(fmt::format("DefCpuPerGPU={}", cpus));
  }
  if (const auto memory = spec.default_memory_per_gpu()) {
    items.push_back(fmt::format("DefMemPerGPU={}", memory));
  }
  return Join(items);
}

std::string_view ExclusiveText(const v1::PartitionSpec& spec) {
  if (spec.oversubscribe() == v1::PartitionSpec::OVERSUBSCRIBE_EXCLUSIVE) return "NODE";
  return spec.exclusive_user() ? "USER" : "NO";
}

std::string_view StateText(const v1::PartitionSpec& spec) {
  constexpr std::string_view kWords[] = {"UP", "DOWN", "DRAIN", "INACTIVE"};
  const auto state = static_cast<size_t>(spec.state());
  return state < std::size(kWords) ? kWords[state] : "UNKNOWN";
}

std::string CountOrUnlimited(uint32_t count) {
  return count == kUnlimited ? "UNLIMITED" : std::to_string(count);
}

}  // namespace sluice::cli
