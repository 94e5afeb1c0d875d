// The usual mistakes in a configuration that loads.
#include <algorithm>
#include <map>

#include "common/base/strings.h"
#include "common/config/review.h"
#include "common/notation/hostlist.h"

namespace sluice::conf {
namespace {

// The line that defines each node or each partition.
std::map<std::string, const Mention*> LinesOf(const Review& review, std::string_view key) {
  std::map<std::string, const Mention*> lines;
  for (const Mention& mention : review.mentions) {
    if (!mention.in_main_file || !EqualsIgnoringCase(mention.key, key)) continue;
    lines[std::string(Trim(mention.value))] = &mention;
    if (const auto names = ExpandHostlist(mention.value); names.ok()) {
      for (const std::string& name : *names) lines.emplace(name, &mention);
    }
  }
  return lines;
}

void FindRepeatedKeys(Review& review) {
  constexpr std::string_view kRepeatable =
      "nodename,partitionname,nodeset,downnodes,slurmctldhost,prolog,epilog,prologslurmctld,"
      "epilogslurmctld";
  std::map<std::string, const Mention*> earlier;
  for (const Mention& mention : review.mentions) {
    std::string key = ToLower(mention.key);
    if (!mention.in_main_file || ListContains(kRepeatable, key) ||
        ListContains("nodename,partitionname,nodeset,downnodes", ToLower(mention.line_key))) {
      continue;
    }
    // Of each of these pairs, one is in force.
    if (key == "defmempercpu" || key == "maxmempercpu") key.replace(key.size() - 3, 3, "node");
    const Mention* const lost = std::exchange(earlier[key], &mention);
    if (lost == nullptr ||
        (EqualsIgnoringCase(lost->key, mention.key) && lost->value == mention.value)) {
      continue;
    }
    review.Warn(
        *lost,
        fmt::format("{} is overruled by {} on line {}", lost->key, mention.key, mention.line),
        key.ends_with("parameters") ? "join the two lists with a comma" : "keep one of the two");
  }
}

void FindIdleSettings(Review& review) {
  const Settings& settings = review.config.settings;
  for (const auto& [key, value] : settings.given) {
    if (!settings.priority.multifactor && key.starts_with("PriorityWeight") && value != "0") {
      review.Warn(review.Find(key), fmt::format("{} has no effect under priority/basic", key),
                  "set PriorityType=priority/multifactor");
    }
  }
  if (settings.preempt.type == PreemptSettings::Type::kNone &&
      settings.preempt.mode != PreemptSettings::Mode::kOff) {
    review.Warn(review.Find("PreemptMode"), "nothing is preempted without a PreemptType",
                "set PreemptType=preempt/partition_prio or preempt/qos");
  }
  if (!settings.health_check_program.empty() && settings.health_check_interval == Duration{0} &&
      !settings.health_check_node_state.Has("START_ONLY") &&
      !settings.health_check_node_state.Has("REBOOT_ONLY")) {
    review.Warn(review.Find("HealthCheckProgram"), "HealthCheckProgram never runs",
                "set HealthCheckInterval=300");
  }
}

void FindUselessPartitions(Review& review, std::vector<bool>& is_used) {
  const Config& config = review.config;
  const auto lines = LinesOf(review, "PartitionName");
  for (const v1::PartitionSpec& spec : config.partitions) {
    const auto nodes = ResolveNodeNames(config, spec.nodes());
    if (nodes.ok()) {
      for (const uint32_t node : *nodes) is_used[node] = true;
    }
    const auto found = lines.find(spec.name());
    if (found == lines.end()) continue;
    const Mention& line = *found->second;
    if (spec.nodes().empty())
      review.Warn(line, fmt::format("partition {} has no nodes", spec.name()), "add Nodes=");
    if (spec.has_default_time() && spec.has_max_time() && spec.default_time() != kUnlimited &&
        spec.default_time() > spec.max_time()) {
      review.Warn(line,
                  fmt::format("DefaultTime of partition {} is above its MaxTime", spec.name()),
                  "lower DefaultTime; a bare number counts minutes, and 2-0 is two days");
    }
    if (!spec.alternate().empty() && !lines.contains(spec.alternate())) {
      review.Warn(line, fmt::format("there is no partition {}", spec.alternate()),
                  "correct Alternate");
    }
  }
  if (std::ranges::none_of(config.partitions, &v1::PartitionSpec::is_default)) {
    review.Warn(review.Find("PartitionName"),
                "there is no default partition, so every job needs -p",
                "put Default=YES on one PartitionName line");
  }
}

void FindUselessNodes(Review& review, const std::vector<bool>& is_used) {
  const Settings& settings = review.config.settings;
  const auto lines = LinesOf(review, "NodeName");
  std::map<const Mention*, std::vector<std::string>> unused;
  for (size_t i = 0; i < review.config.nodes.size(); ++i) {
    const NodeConfig& node = review.config.nodes[i];
    const auto found = lines.find(node.name);
    if (found == lines.end()) continue;
    const Mention& line = *found->second;
    if (!is_used[i]) unused[&line].push_back(node.name);
    const Mebibytes memory = node.hardware.memory();
    if (settings.memory_is_consumable && memory == 1) {
      review.Warn(line, fmt::format("{} has no RealMemory, which makes it 1 MB", line.value),
                  "use the line that `sluiced -C` prints on the node");
    } else if (settings.memory_is_consumable && settings.default_memory.amount > memory) {
      review.Warn(line,
                  fmt::format("{} has {} MB, less than a job gets by default", line.value, memory),
                  "RealMemory counts megabytes; raise it, or lower DefMemPerCPU or DefMemPerNode");
    }
    for (const GresConfig& gres : node.gres) {
      if (std::ranges::count(settings.gres_types, gres.name) != 0) continue;
      review.Warn(line, fmt::format("{} is not among the GresTypes", gres.name),
                  fmt::format("add {} to GresTypes", gres.name));
    }
  }
  for (const auto& [line, names] : unused) {
    review.Warn(*line, fmt::format("{} is in no partition", FoldHostlist(names)),
                "add it to the Nodes of a partition");
  }
}

void FindMissingDefaultMemory(Review& review) {
  const Config& config = review.config;
  const auto has_default = [](const v1::PartitionSpec& spec) {
    return spec.default_memory_per_cpu() > 0 || spec.default_memory_per_node() > 0;
  };
  if (config.settings.memory_is_consumable && config.settings.default_memory.amount == 0 &&
      config.settings.allocation_unit != AllocationUnit::kNode &&
      !std::ranges::all_of(config.partitions, has_default)) {
    review.Warn(review.Find("SelectTypeParameters"),
                "a job without --mem takes all of a node's memory, so no other runs beside it",
                "set DefMemPerCPU");
  }
}

}  // namespace

void ReviewIntent(Review& review) {
  FindRepeatedKeys(review);
  FindIdleSettings(review);
  std::vector<bool> is_used(review.config.nodes.size());
  FindUselessPartitions(review, is_used);
  FindUselessNodes(review, is_used);
  FindMissingDefaultMemory(review);
}

}  // namespace sluice::conf
