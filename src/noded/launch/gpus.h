// The GPUs of a job, a step and a task, by the numbers that their driver gives them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/job/binding.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

// Each lists the GPUs that a process may use.
inline constexpr std::string_view kGpuVariables[] = {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                                     "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

struct Gpus {
  int64_t count = 0;
  // Ascending. GPUs without device files have none.
  std::vector<uint32_t> numbers;
};

Gpus GpusOf(const v1::NodeShare& share, const NodeConfig& node);

// On such a node, an inherited value of kGpuVariables would name other jobs' GPUs.
bool HasGpus(const NodeConfig& node);

// Those of a step's `numbers` that its task `local_id` gets. Empty if a map or a mask names none.
std::vector<uint32_t> BindGpus(const GpuBinding& binding, const std::vector<uint32_t>& numbers,
                               uint32_t local_id);

}  // namespace sluice::node
