// The process that opens a step's files on the node as the owner, and writes labelled lines to
// them. So the keeper, which is root, touches none of them, and is not held up by one that hangs.
#pragma once

#include <string_view>

#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

inline constexpr std::string_view kOpened = "opened";

// For each FILE stream of each task in turn, sends on `socket` either kOpened with a descriptor for
// the task, or else why not. Once the socket is closed it writes what is left, and exits.
[[noreturn]] void RunScribe(const Plan::Owner& owner, const StepPlan& step, int socket);

}  // namespace sluice::node
