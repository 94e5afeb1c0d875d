#pragma once

#include "ctld/accounts/book.h"

namespace sluice::accounts {

// Whether every name that a record gives exists, every value is in range, every association may use
// its default QOS, and no QOS preempts itself. The tree must already be arranged.
Status CheckWhole(const Book& book);

// How preempt/qos reads for the planner: a job preempts those of a lower rank whose `group` is in
// its `preempts`. QOS that are preempted by the same others share a group.
struct PreemptClass {
  uint32_t rank = 1;
  uint64_t group = 0;
  uint64_t preempts = 0;
};
Result<std::map<std::string, PreemptClass>> ClassifyForPreemption(const Book& book);

}  // namespace sluice::accounts
