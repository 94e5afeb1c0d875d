// All of slurm.conf, with gres.conf and topology.conf: what the daemons load.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/settings.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice {

// One kind of generic resource on one node.
struct GresConfig {
  std::string name;
  std::string type;
  int64_t count = 0;
  bool no_consume = false;
  // One for each unit, or none if the resource is only a number.
  std::vector<std::string> files;
};

struct NodeConfig {
  enum class State : uint8_t { kUnknown, kDown, kDrain, kFail, kFuture };

  std::string name;
  std::string hostname;
  std::string address;
  uint16_t port = 0;  // 0 if the line gives none.
  // Complete: what the line leaves out is derived as Slurm does.
  v1::Hardware hardware;
  uint32_t weight = 1;
  std::string features;
  std::string gres_text;  // The Gres= value.
  std::vector<GresConfig> gres;
  uint32_t core_spec_count = 0;
  // Abstract CPU ids: "0-1,8".
  std::string cpu_spec_list;
  Mebibytes mem_spec_limit = 0;
  // From State= or a DownNodes line.
  State state = State::kUnknown;
  std::string reason;
};

// A switch of topology/tree has either nodes or other switches below it.
struct SwitchConfig {
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::string> switches;
  uint32_t link_speed = 1;
};

struct Config {
  Settings settings;
  // In HostLess order; the names are distinct.
  std::vector<NodeConfig> nodes;
  std::map<std::string, std::vector<std::string>, std::less<>> node_sets;
  // In the file's order, with DEFAULT lines applied. At most one is the default, and each one's
  // `nodes` passes ResolveNodeNames.
  std::vector<v1::PartitionSpec> partitions;
  // A forest over known nodes; empty without topology/tree.
  std::vector<SwitchConfig> switches;
};

// Also refuses a key that would guard something and is not implemented.
Result<Config> LoadConfig(const std::string& path);

// The same from text, where `files` maps "slurm.conf", and any other name that is read, to content.
Result<Config> ParseConfig(const std::map<std::string, std::string>& files);

// The position of a node in `config.nodes`.
std::optional<uint32_t> FindNode(const Config& config, std::string_view name);

// Positions in `config.nodes`, ascending and distinct, for a hostlist that may also hold node sets
// or "ALL". An unknown name gives Error::kInvalidNodeName with a hint that names it.
Result<std::vector<uint32_t>> ResolveNodeNames(const Config& config, std::string_view hostlist);

}  // namespace sluice
