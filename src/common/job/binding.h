// --cpu-bind and --gpu-bind, which srun checks and the nodes apply.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/notation/index_set.h"

namespace sluice {

struct CpuBinding {
  enum class Kind : uint8_t {
    kDefault,
    kNone,
    kThreads,
    kCores,
    kSockets,
    kDomains,
    kRank,
    kRankDomain,
    kMapCpu,
    kMaskCpu,
    kMapDomain,
    kMaskDomain,
  };

  Kind kind = Kind::kDefault;
  bool verbose = false;
  // For a map or a mask: what the tasks of a node get in turn, round and round.
  std::vector<IndexSet> list;
};

struct GpuBinding {
  enum class Kind : uint8_t { kDefault, kNone, kClosest, kMap, kMask, kPerTask, kSingle };

  Kind kind = Kind::kDefault;
  bool verbose = false;
  // GPUs for each task with kPerTask, and tasks for each GPU with kSingle.
  uint32_t count = 0;
  std::vector<IndexSet> list;
};

std::optional<CpuBinding> ParseCpuBinding(std::string_view text);
std::optional<GpuBinding> ParseGpuBinding(std::string_view text);

}  // namespace sluice
