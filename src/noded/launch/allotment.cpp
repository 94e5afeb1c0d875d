#include "noded/launch/allotment.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <map>

#include "common/base/strings.h"
#include "noded/launch/cpu_binding.h"

namespace sluice::node {
namespace {

bool Holds(const v1::NodeShare& share, const std::string& name, uint32_t unit) {
  return std::ranges::any_of(share.gres(), [&](const v1::GresShare& gres) {
    return gres.name() == name && std::ranges::count(gres.devices(), unit) > 0;
  });
}

}  // namespace

Allotment AllotmentOf(const v1::NodeShare& share, const NodeConfig& node) {
  Allotment given;
  given.set_memory(share.memory());
  for (const uint32_t cpu : KernelCpus(LocalMachine(), node.hardware, share).ToVector())
    given.add_cpus(cpu);

  std::map<std::string, uint32_t> units_seen;
  // By whether it is a block device, and its number.
  std::map<std::pair<bool, dev_t>, bool> held;
  for (const GresConfig& gres : node.gres) {
    for (const std::string& files : gres.files) {
      const bool holds = Holds(share, gres.name, units_seen[gres.name]++);
      for (const std::string_view file : SplitList(files)) {
        struct stat info {};
        if (stat(std::string(file).c_str(), &info) == 0 &&
            (S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode))) {
          held[{S_ISBLK(info.st_mode), info.st_rdev}] |= holds;
        }
      }
    }
  }
  for (const auto& [device, holds] : held) {
    if (holds) continue;
    Allotment::Device& withheld = *given.add_withheld();
    withheld.set_block(device.first);
    withheld.set_major_number(major(device.second));
    withheld.set_minor_number(minor(device.second));
  }
  return given;
}

}  // namespace sluice::node
