// The nodes, partitions and licenses of the cluster.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/config/config.h"
#include "ctld/core/job.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::core {

using sched::NodeSet;

struct Node {
  const NodeConfig* config = nullptr;
  records::NodeRecord record;

  // What the node's daemon has shown since the controller started.
  bool connected = false;
  Time last_heard;
  std::optional<Time> silent_since;
  std::optional<v1::HostLoad> load;
  // Attempts that are still on the node although the controller has given them up, and those of
  // another store: job id and number.
  std::set<std::pair<uint32_t, uint32_t>> abandoned;
  std::set<std::pair<uint32_t, uint32_t>> foreign;
  // The latest report of each attempt that has ended there and is not yet clean.
  std::map<std::pair<uint32_t, uint32_t>, v1::AttemptReport> lingering;
  // Signals and notices for when it is back. All other orders follow from the jobs' states.
  std::vector<v1::NodeOrder> backlog;
  uint32_t launch_failures = 0;
  Time last_busy;
  Time wake = sched::kNever;

  const std::string& name() const { return config->name; }
  uint32_t weight() const {
    return record.overrides().has_weight() ? record.overrides().weight() : config->weight;
  }
  const std::string& available_features() const {
    const auto& overrides = record.overrides();
    return overrides.has_available_features() ? overrides.available_features() : config->features;
  }
  const std::string& active_features() const {
    const auto& overrides = record.overrides();
    return overrides.has_active_features() ? overrides.active_features() : available_features();
  }
  bool InService() const {
    return !record.down() && !record.drain() && !record.fail() && !record.future();
  }
  bool IsRebooting() const { return record.reboot().issue_time() != 0; }
  bool TakesJobs() const {
    return InService() && connected && !silent_since && abandoned.empty() && !IsRebooting();
  }
  // As while its daemon or the controller restarts.
  bool IsAway() const {
    return InService() && !connected && !silent_since && !record.incarnation().empty() &&
           !IsRebooting();
  }
};

struct Partition {
  // With `nodes` as a plain hostlist.
  v1::PartitionSpec spec;
  NodeSet nodes;
  uint32_t node_count = 0;
  uint32_t cpus = 0;
  google::protobuf::RepeatedPtrField<v1::Tres> tres;
  // TRESBillingWeights, by TRES name and for one unit.
  std::vector<std::pair<std::string, double>> billing_weights;

  const std::string& name() const { return spec.name(); }
  uint32_t max_time() const { return spec.has_max_time() ? spec.max_time() : kUnlimited; }
  uint32_t max_nodes() const { return spec.has_max_nodes() ? spec.max_nodes() : kUnlimited; }
  uint32_t tier() const { return spec.has_priority_tier() ? spec.priority_tier() : 1; }
  uint32_t job_factor() const {
    return spec.has_priority_job_factor() ? spec.priority_job_factor() : 1;
  }
};

struct LicensePool {
  NodeIndex index = 0;
  int64_t total = 0;
};

class Inventory {
 public:
  // The nodes keep pointers into `config`, which must outlive this.
  static Result<Inventory> Create(const Config& config);

  std::vector<Node> nodes;
  std::vector<Partition> partitions;
  std::map<std::string, LicensePool, std::less<>> licenses;
  // The nodes that have each feature active. One that is only available has an empty set.
  std::map<std::string, NodeSet, std::less<>> features;
  NodeSet all;
  uint64_t total_cpus = 0;

  NodeSet NoNodes() const { return NodeSet(nodes.size()); }
  std::optional<NodeIndex> FindNode(const std::string& name) const;
  const Partition* FindPartition(std::string_view name) const;
  const Partition* DefaultPartition() const;
  uint32_t IndexOf(const Partition& partition) const { return &partition - partitions.data(); }

  // A hostlist, which may name node sets or be "ALL".
  Result<NodeSet> Resolve(std::string_view hostlist) const;
  std::string Fold(const NodeSet& set) const;
  std::string Fold(const sched::Placement& placement) const;

  Result<Partition> MakePartition(v1::PartitionSpec spec) const;
  void IndexFeatures();

  // A name that no node has gives a symbol that matches none.
  sched::Symbol SymbolOf(std::string_view name) const;
  sched::NodeType TypeOf(const NodeConfig& node) const;

 private:
  const Config* config_ = nullptr;
  std::unordered_map<std::string, NodeIndex> node_indexes_;
  std::map<std::string, sched::Symbol, std::less<>> symbols_{{"", sched::kAnyType}};
};

// The number, among the node's devices of the same name, of the first device in a slot.
uint32_t FirstDevice(const NodeConfig& node, size_t slot);

}  // namespace sluice::core
