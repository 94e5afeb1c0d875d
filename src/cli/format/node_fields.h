// The columns of sinfo, and how nodes come to share a line.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/format/node_state.h"
#include "cli/format/table.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::cli {

// One line of sinfo.
struct NodeGroup {
  const v1::Partition* partition;
  int64_t partition_position;  // In slurm.conf.
  // In host order. Empty for a partition in which no node was wanted.
  std::vector<const v1::Node*> nodes;
};

std::span<const Field<NodeGroup>> NodeFields();

// Nodes or CPUs: allocated, idle and other.
struct Tally {
  int64_t allocated = 0;
  int64_t idle = 0;
  int64_t other = 0;

  int64_t total() const { return allocated + idle + other; }
  std::string Text() const { return fmt::format("{}/{}/{}/{}", allocated, idle, other, total()); }
};
Tally NodeTally(const NodeGroup& group);
Tally CpuTally(const NodeGroup& group);

struct Grouping {
  std::vector<const Field<NodeGroup>*> shown;
  std::string partitions;  // A list; empty is all of them.
  NodeTest wanted;
  bool exact = false;
  bool line_per_node = false;
};

std::vector<NodeGroup> GroupNodes(const v1::ClusterDescription& cluster, const Grouping& grouping);

// These are also in scontrol's records.
std::string UserName(uint32_t uid);
std::string OverSubscribeText(const v1::PartitionSpec& spec);
std::string PreemptModeText(const v1::Partition& partition);
std::string GresUsedText(const v1::Node& node);
std::string_view ExclusiveText(const v1::PartitionSpec& spec);
std::string_view StateText(const v1::PartitionSpec& spec);
std::string JobDefaultsText(const v1::PartitionSpec& spec);
std::string CountOrUnlimited(uint32_t count);

}  // namespace sluice::cli
