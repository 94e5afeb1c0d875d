// Which CPUs each task of a step runs on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/settings.h"
#include "common/job/binding.h"
#include "common/notation/index_set.h"
#include "noded/launch/machine.h"
#include "sluice/v1/cluster.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

// Whether TaskPlugin has affinity or cgroup.
bool BindsTasks(const Settings& settings);

// The kernel's numbers for a share's abstract ids. Where the `configured` node has more CPUs than
// the machine, the ids wrap around.
IndexSet KernelCpus(const Machine& machine, const v1::Hardware& configured,
                    const v1::NodeShare& share);

struct CpuRequest {
  CpuBinding binding;
  uint32_t tasks = 1;
  // 0 where it was not asked for.
  uint32_t cpus_per_task = 0;
  uint32_t threads_per_core = 0;
  // --distribution, whose second part says how tasks go round the sockets.
  std::string_view distribution;
};

// A longer list is unfinished, and of no use: execve(2) takes no variable of 128 KiB.
inline constexpr size_t kMaxBindingList = 100'000;

struct CpuPlacement {
  // For each task, by the kernel's numbers. An empty one is not bound.
  std::vector<IndexSet> masks;
  bool verbose = false;
  // SLURM_CPU_BIND_TYPE, SLURM_CPU_BIND_LIST, and the word in a verbose line.
  std::string_view type;
  std::string list;
  std::string_view word;
};

// `defaults` is TaskPluginParam. Fails if a map or a mask leaves a task none of the share's CPUs.
Result<CpuPlacement> PlaceTasks(const Machine& machine, const v1::Hardware& configured,
                                const v1::NodeShare& share, CpuRequest request,
                                const Parameters& defaults);

// "1F" for 0-4.
std::string HexMask(const IndexSet& set);

}  // namespace sluice::node
