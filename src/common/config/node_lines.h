// NodeName, DownNodes and NodeSet lines, and the files that say more about nodes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/conf_reader.h"
#include "common/config/config.h"

namespace sluice::conf {

// What a NodeName line gives, on top of the DEFAULT lines before it. 0 is a number not given.
struct NodeLine {
  std::string names;
  std::string hostnames;
  std::string addresses;
  std::string ports;
  uint16_t boards = 0;
  uint16_t sockets = 0;
  bool sockets_are_per_board = false;
  uint16_t cores_per_socket = 0;
  uint16_t threads_per_core = 0;
  uint16_t cpus = 0;
  Mebibytes memory = 1;
  Mebibytes tmp_disk = 0;
  NodeConfig shared;  // What needs no deriving.
};

// Adds the line's nodes to `config`, or if it is a DEFAULT line changes `defaults`.
Status AddNodes(const Line& line, NodeLine& defaults, Config& config);

// These need all the nodes, in order.
Status AddNodeSet(const Line& line, Config& config);
Status MarkNodesDown(const Line& line, Config& config);
Status ReadGresConf(const Files& files, Config& config);
Status ReadTopologyConf(const Files& files, Config& config);

// "gpu:a100:2,scratch:no_consume:2K".
Status ParseGres(std::string_view text, std::vector<GresConfig>& gres);

}  // namespace sluice::conf
