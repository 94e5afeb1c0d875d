#pragma once

#include <string_view>
#include <vector>

#include "ctld/core/inventory.h"
#include "ctld/sched/shape.h"

namespace sluice::core {

// One way to satisfy a constraint.
struct NodeChoice {
  NodeSet eligible;
  std::vector<sched::Quota> quotas;
};

// Reads an expression over features:
//   a&b  a,b  a|b   from left to right, with parentheses to group
//   a*2  (a&b)*2    at least two of the job's nodes are such
//   [a*1&b*2]       several counts
//   [a|b]           all the job's nodes have a, or all have b: one choice each
// The empty expression allows every node.
Result<std::vector<NodeChoice>> ParseConstraint(const Inventory& inventory, std::string_view text);

}  // namespace sluice::core
