// All of slurm.conf, with the files beside it: what the daemons load.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/settings.h"
#include "common/notation/index_set.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice {

// One kind of generic resource on one node.
struct GresConfig {
  std::string name;
  std::string type;
  int64_t count = 0;
  bool no_consume = false;
  // One for each unit, or none if the resource is only a number. That of a unit with several files
  // has commas between them, and an empty one is left to the node's AutoDetect.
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
  // AutoDetect of gres.conf, in lower case; empty if it is off.
  std::string gres_autodetect;
  uint32_t core_spec_count = 0;
  // Abstract CPU ids: "0-1,8".
  std::string cpu_spec_list;
  Mebibytes mem_spec_limit = 0;
  // From State= or a DownNodes line.
  State state = State::kUnknown;
  // It is not in slurm.conf, but among LoadConfig's `more_nodes`.
  bool dynamic = false;
  std::string reason;
};

// The abstract ids of the CPUs that CoreSpecCount or CpuSpecList keeps from jobs: whole cores.
IndexSet SystemCpus(const NodeConfig& node);

// A switch of topology/tree has either nodes or other switches below it.
struct SwitchConfig {
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::string> switches;
  uint32_t link_speed = 1;
};

// cgroup.conf.
struct CgroupSettings {
  // False for CgroupPlugin=disabled.
  bool enabled = true;
  bool constrain_cores = false;
  bool constrain_ram = false;
  bool constrain_swap = false;
  bool constrain_devices = false;
  // In percent of what the job was given.
  double allowed_ram = 100;
  double allowed_swap = 0;
  // In percent of the node's memory.
  double max_ram = 100;
  double max_swap = 100;
  Mebibytes min_ram = 30;
};

// What job_container.conf, or namespace.conf, says of one node.
struct ContainerSettings {
  // BasePath=none turns it off for the node.
  bool enabled = true;
  // Empty is the spool. %n stands for the node's name and %h for its host's.
  std::string base_path;
  bool auto_base_path = false;
  std::vector<std::string> dirs = {"/tmp", "/dev/shm"};
  // Mounts that the host makes later, by autofs say, reach the job.
  bool shared = false;
  std::string init_script;
};

struct Config {
  Settings settings;
  CgroupSettings cgroup;
  // For the nodes without a line of their own, and by name for those with one.
  ContainerSettings container;
  std::map<std::string, ContainerSettings> containers;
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
// `more_nodes` are NodeName lines, each for one node, that count where the file lacks that node.
Result<Config> LoadConfig(const std::string& path, const std::vector<std::string>& more_nodes = {});

// The same from text, where `files` maps "slurm.conf", and any other name that is read, to content.
Result<Config> ParseConfig(const std::map<std::string, std::string>& files);

// The position of a node in `config.nodes`.
std::optional<uint32_t> FindNode(const Config& config, std::string_view name);

// Positions in `config.nodes`, ascending and distinct, for a hostlist that may also hold node sets
// or "ALL". An unknown name gives Error::kInvalidNodeName with a hint that names it.
Result<std::vector<uint32_t>> ResolveNodeNames(const Config& config, std::string_view hostlist);

}  // namespace sluice
