#include "noded/cgroup/limits.h"

#include <algorithm>

#include "common/base/strings.h"
#include "noded/cgroup/device_filter.h"
#include "noded/cgroup/files.h"

namespace sluice::node::cgroup {
namespace {

int64_t Bytes(int64_t mebibytes, double percent = 100) {
  constexpr double kMost = 1e18;
  return static_cast<int64_t>(
      std::min(static_cast<double>(mebibytes) * (1 << 20) * percent / 100, kMost));
}

}  // namespace

MemoryLimits MemoryLimitsFor(const Policy& policy, int64_t mebibytes) {
  if (!policy.constrain_ram() && !policy.constrain_swap()) return {};
  const int64_t node = policy.node_memory();
  if (mebibytes == 0) mebibytes = node;
  const int64_t ram =
      std::max(std::min(Bytes(mebibytes, policy.constrain_ram() ? policy.allowed_ram() : 100),
                        Bytes(node, policy.max_ram())),
               Bytes(policy.min_ram()));
  if (!policy.constrain_swap()) return {.ram = ram};
  const int64_t swap =
      std::min(Bytes(mebibytes, policy.allowed_swap()), Bytes(node, policy.max_swap()));
  return {policy.constrain_ram() ? ram : ram + swap, swap};
}

const google::protobuf::RepeatedField<uint32_t>& CpusFor(const Policy& policy,
                                                         const Allotment& given) {
  return policy.constrain_cores() && !given.cpus().empty() ? given.cpus() : policy.job_cpus();
}

Status Limit(const std::string& cgroup, const Policy& policy, const Allotment& given) {
  if (const auto& cpus = CpusFor(policy, given); policy.has_cpuset() && !cpus.empty())
    RETURN_IF_REFUSED(Write(cgroup, "cpuset.cpus", Join(cpus)));
  const MemoryLimits memory = MemoryLimitsFor(policy, given.memory());
  if (policy.has_memory() && memory.ram)
    RETURN_IF_REFUSED(Write(cgroup, "memory.max", fmt::to_string(*memory.ram)));
  if (policy.has_swap() && memory.swap)
    RETURN_IF_REFUSED(Write(cgroup, "memory.swap.max", fmt::to_string(*memory.swap)));
  if (policy.has_pids() && policy.max_processes() > 0)
    RETURN_IF_REFUSED(Write(cgroup, "pids.max", fmt::to_string(policy.max_processes())));
  if (!policy.filters_devices() || given.withheld().empty()) return {};
  return DenyDevices(cgroup, given.withheld());
}

Status PassControllersDown(const std::string& cgroup, const Policy& policy) {
  const std::string words =
      fmt::format("{}{}{}", policy.has_cpuset() ? "+cpuset " : "",
                  policy.has_memory() ? "+memory " : "", policy.has_pids() ? "+pids " : "");
  return words.empty() ? Status() : Write(cgroup, "cgroup.subtree_control", words);
}

}  // namespace sluice::node::cgroup
