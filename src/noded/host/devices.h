// The device files of a node's generic resources: finding GPUs, and counting what is really there.
#pragma once

#include <string>
#include <vector>

#include "common/config/config.h"
#include "sluice/v1/common.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

struct FoundGpu {
  // In lower case, with "_" for blanks: "nvidia_a100-sxm4-40gb".
  std::string model;
  std::string file;
};

// In the order of their PCI addresses, from what the driver says in /proc. One that it excludes, or
// that has no device file, is left out. `root` goes in front of every path, and is empty but in
// tests.
std::vector<FoundGpu> FindNvidiaGpus(const std::string& root = "");

// "gpu:nvidia_a100:2,gpu:tesla_t4:1".
std::string GresText(const std::vector<FoundGpu>& gpus);

// Gives the node's GPUs that have no file one each of `found`, whose model has to contain their
// type. Returns those that are left over.
std::vector<FoundGpu> AssignGpus(std::vector<FoundGpu> found, NodeConfig& node);

// Does what the node's AutoDetect asks, and returns remarks for the log.
std::vector<std::string> AutoDetect(NodeConfig& node, const std::string& root = "");

// For each name of a resource with device files, how many units have all of theirs.
std::vector<v1::GresShare> CountDevices(const NodeConfig& node);

}  // namespace sluice::node
