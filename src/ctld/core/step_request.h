// What a step asks of one job, with every default applied.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctld/core/tres.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::core {

using StepComponent = v1::CreateStepRequest::Component;

struct StepGres {
  std::string name;
  // Empty is any.
  std::string type;
  int64_t per_node = 0;
  int64_t per_task = 0;
  int64_t per_step = 0;
  // All that the job has on each node, which may be none.
  bool all = false;
};

struct StepRequest {
  enum class Order : uint8_t { kBlock, kCyclic, kPlane, kArbitrary };
  enum class Memory : uint8_t { kUncounted, kAll, kPerNode, kPerCpu, kPerGpu };

  // Positions among the job's shares. `candidates` includes `required`.
  std::vector<int> candidates;
  std::vector<int> required;
  uint32_t min_nodes = 1;
  uint32_t max_nodes = 1;
  // Takes no more nodes than its tasks need.
  bool fewest_nodes = false;

  // 0 is `tasks_per_node` on however many nodes it gets; otherwise that is an upper limit.
  uint32_t tasks = 0;
  uint32_t tasks_per_node = 1;
  uint32_t tasks_per_gpu = 0;
  uint32_t cpus_per_task = 1;
  uint32_t cpus_per_gpu = 0;
  uint32_t threads_per_core = 0;
  bool all_cpus = true;
  bool overcommit = false;
  bool overlaps = false;

  Memory memory_basis = Memory::kUncounted;
  Mebibytes memory = 0;
  // The amount is the job's, so the step settles for what the job has.
  bool memory_is_default = false;
  std::vector<StepGres> gres;

  Order order = Order::kBlock;
  uint32_t plane = 1;
  // Fills each node before the next.
  bool pack = false;
  // With kArbitrary, the position of each rank's node.
  std::vector<int> node_of_rank;
};

Result<StepRequest> ResolveStep(const Settings& settings, const JobRecord& job,
                                const StepComponent& component);

}  // namespace sluice::core
