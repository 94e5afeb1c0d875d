// A node's state in the words of sinfo and scontrol.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice::cli {

// "drng*" and "draining*": the one condition that matters most, with a mark for a second.
std::string CompactState(const v1::Node& node);
std::string LongState(const v1::Node& node);

// "MIXED+DRAIN": all of them.
std::string CompleteState(const v1::Node& node);

// Orders states as sinfo does.
int64_t StateRank(const v1::Node& node);

// Whether the node is down, drained or failing, which is when it has a reason.
bool IsOutOfService(const v1::Node& node);

// A test for the states that `sinfo --states` names: any of "a,b" or all of "a&b", where "~a" is
// any state but a.
using NodeTest = std::function<bool(const v1::Node&)>;
Result<NodeTest> ParseStateFilter(std::string_view list);
std::vector<std::string> StateFilterWords();

}  // namespace sluice::cli
