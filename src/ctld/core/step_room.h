// What a job has left for a step on one node, and what some tasks would take of it.
#pragma once

#include <optional>
#include <vector>

#include "ctld/core/state.h"
#include "ctld/core/step_request.h"

namespace sluice::core {

// Which resources a fit has to heed. Each level includes those before it.
enum class Heed : uint8_t { kCpus, kGres, kMemory };

class StepRoom {
 public:
  // `share` is the job's, and must outlive this.
  StepRoom(const v1::NodeShare& share, uint32_t threads_per_core);

  // Takes away what a step has.
  void Subtract(const v1::NodeShare& held);
  bool is_idle() const { return is_idle_; }

  // The most tasks that fit, up to `step.tasks_per_node`.
  uint32_t Capacity(const StepRequest& step, Heed heed) const;

  int64_t Free(const StepGres& gres) const;
  // The least of it that so many tasks need.
  int64_t Least(const StepRequest& step, const StepGres& gres, uint32_t tasks) const;

  // `gres` has an amount for each of `step.gres`.
  bool Fits(const StepRequest& step, uint32_t tasks, const std::vector<int64_t>& gres,
            Heed heed) const;
  // Requires that they fit.
  v1::NodeShare Take(const StepRequest& step, uint32_t tasks,
                     const std::vector<int64_t>& gres) const;

 private:
  int64_t CpusFor(const StepRequest& step, uint32_t tasks, int64_t gpus) const;
  Mebibytes MemoryFor(const StepRequest& step, int64_t cpus, int64_t gpus) const;

  const v1::NodeShare* share_;
  uint32_t threads_per_core_;
  IndexSet cpus_;
  int64_t all_cpus_;
  Mebibytes memory_;
  std::vector<v1::GresShare> gres_;
  bool is_idle_ = true;
};

// One for each of the job's shares. With `as_if_idle`, its running steps do not count.
std::vector<StepRoom> RoomsOf(const State& state, const Job& job, bool as_if_idle);

}  // namespace sluice::core
