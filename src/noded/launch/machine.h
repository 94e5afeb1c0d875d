// The layout of this machine's CPUs, through hwloc.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/base/result.h"

struct hwloc_topology;

namespace sluice::node {

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)>;

// With all of the node's CPUs, not only those that the daemon happens to be confined to.
Result<Topology> LoadTopology();

struct Cpu {
  // As the kernel numbers it.
  uint32_t number = 0;
  // These count through the whole machine.
  uint32_t core = 0;
  uint32_t socket = 0;
  // The NUMA node.
  uint32_t domain = 0;
};

// In the order of Slurm's abstract ids: threads within cores within sockets. Never empty.
using Machine = std::vector<Cpu>;

// Looked at on the first call.
const Machine& LocalMachine();

}  // namespace sluice::node
