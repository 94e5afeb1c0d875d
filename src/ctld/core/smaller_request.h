#pragma once

#include "ctld/core/state.h"
#include "ctld/sched/plan.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::core {

// For each part of a waiting job's request, the most with which it would start now in `plan`.
v1::Explanation::SmallerRequest FindSmallerRequest(const State& state, const Job& job,
                                                   sched::Plan& plan);

}  // namespace sluice::core
