// From what a job or a step was given to the limits that it is held to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/result.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node::cgroup {

// In bytes. An absent one is no limit.
struct MemoryLimits {
  std::optional<int64_t> ram;
  std::optional<int64_t> swap;
};

// `mebibytes` of 0 is all of the node's.
MemoryLimits MemoryLimitsFor(const Policy& policy, int64_t mebibytes);

// None if the processes may run anywhere.
const google::protobuf::RepeatedField<uint32_t>& CpusFor(const Policy& policy,
                                                         const Allotment& given);

// Sets those limits that the policy has the means for.
Status Limit(const std::string& cgroup, const Policy& policy, const Allotment& given);

// Lets the cgroups beneath this one have limits too.
Status PassControllersDown(const std::string& cgroup, const Policy& policy);

}  // namespace sluice::node::cgroup
