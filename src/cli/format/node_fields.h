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
std::string CountOrUnlimited(uint32_t count);

}  // namespace sluice::cli
