#include "noded/launch/machine.h"

#include <hwloc.h>

#include <algorithm>
#include <thread>

namespace sluice::node {
namespace {

Machine Describe(hwloc_topology_t topology) {
  Machine machine;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const auto within = [&](hwloc_obj_type_t type, uint32_t fallback) {
      const hwloc_obj* const whole = hwloc_get_ancestor_obj_by_type(topology, type, thread);
      return whole != nullptr ? whole->logical_index : fallback;
    };
    machine.push_back({thread->os_index, within(HWLOC_OBJ_CORE, thread->logical_index),
                       within(HWLOC_OBJ_PACKAGE, 0),
                       static_cast<uint32_t>(std::max(hwloc_bitmap_first(thread->nodeset), 0))});
  }
  return machine;
}

Machine Survey() {
  if (const Result<Topology> topology = LoadTopology(); topology.ok())
    return Describe(topology->get());
  Machine flat;
  for (uint32_t i = 0; i < std::max(std::thread::hardware_concurrency(), 1U); ++i)
    flat.push_back({i, i});
  return flat;
}

}  // namespace

Result<Topology> LoadTopology() {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return SystemFailure("hwloc");
  Topology topology(raw, hwloc_topology_destroy);
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(raw) != 0) return SystemFailure("hwloc");
  return topology;
}

const Machine& LocalMachine() {
  static const Machine machine = Survey();
  return machine;
}

}  // namespace sluice::node
