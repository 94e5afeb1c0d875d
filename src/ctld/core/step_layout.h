// Which nodes a step gets, how many tasks on each, and which ranks.
#pragma once

#include <span>
#include <vector>

#include "ctld/core/step_room.h"

namespace sluice::core {

// In the order of the job's nodes; empty if the step does not fit.
std::vector<v1::NodeShare> LayOut(const StepRequest& step, std::span<const StepRoom> rooms);

// For a step that does not fit: the first kind of resource that is short.
Heed Shortage(const StepRequest& step, std::span<const StepRoom> rooms);

}  // namespace sluice::core
