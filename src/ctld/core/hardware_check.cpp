#include "ctld/core/hardware_check.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::core {
namespace {

// The devices that were found go to the kinds in turn.
std::string GresComplaint(const NodeConfig& node, const v1::GresShare& found) {
  int64_t configured = 0;
  std::vector<std::string> corrected;
  for (const GresConfig& gres : node.gres) {
    int64_t count = gres.count;
    if (gres.name == found.name() && !gres.files.empty()) {
      count = std::clamp<int64_t>(found.count() - configured, 0, gres.count);
      configured += gres.count;
    }
    if (count == 0) continue;
    corrected.push_back(fmt::format("{}:{}{}{}{}", gres.name, gres.type,
                                    gres.type.empty() ? "" : ":",
                                    gres.no_consume ? "no_consume:" : "", count));
  }
  if (found.count() >= configured) return "";
  return fmt::format(
      "gres/{} count reported lower than configured ({} < {}); set NodeName={} Gres={}",
      found.name(), found.count(), configured, node.name,
      corrected.empty() ? found.name() + ":0" : Join(corrected));
}

}  // namespace

std::string HardwareComplaint(const Settings& settings, const NodeConfig& node,
                              const v1::Registration& registration) {
  for (const v1::GresShare& found : registration.gres()) {
    if (std::string complaint = GresComplaint(node, found); !complaint.empty()) return complaint;
  }
  const v1::Hardware& found = registration.hardware();
  if (settings.slurmd_parameters.Has("config_overrides")) return "";
  const v1::Hardware& wanted = node.hardware;
  const auto complaint = [&](std::string_view what, std::string_view key, int64_t has,
                             int64_t should) {
    return fmt::format("Low {} (reported:{} < configured:{}); set NodeName={} {}={}", what, has,
                       should, node.name, key, has);
  };
  if (found.cpus() < wanted.cpus()) return complaint("CPUs", "CPUs", found.cpus(), wanted.cpus());
  if (found.memory() * 100 <
      wanted.memory() * settings.slurmctld_parameters.Number("node_reg_mem_percent", 100)) {
    return complaint("RealMemory", "RealMemory", found.memory(), wanted.memory());
  }
  if (found.tmp_disk() < wanted.tmp_disk())
    return complaint("TmpDisk", "TmpDisk", found.tmp_disk(), wanted.tmp_disk());
  return "";
}

}  // namespace sluice::core
