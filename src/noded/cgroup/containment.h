// What the configuration asks one node to hold its jobs to.
#pragma once

#include <string>

#include "common/config/config.h"

namespace sluice::node {

struct Containment {
  CgroupSettings cgroup;
  ContainerSettings container;
};

inline Containment ContainmentOf(const Config& config, const std::string& node) {
  const auto own = config.containers.find(node);
  return {config.cgroup, own == config.containers.end() ? config.container : own->second};
}

}  // namespace sluice::node
