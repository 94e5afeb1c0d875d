// The process that sees one attempt through on one node, whatever becomes of the daemons.
#pragma once

#include <string>
#include <string_view>

#include "common/base/file.h"
#include "noded/spool/record.h"

namespace sluice::node {

inline constexpr std::string_view kDueToTimeLimit = "DUE TO TIME LIMIT";
inline constexpr std::string_view kDueToCancellation = "DUE to SIGNAL Terminated";

// Returns once nothing of the attempt is left and the outcome is safe. If the record shows that an
// earlier shepherd began, nothing is started again: this one only cleans up. Requires that SIGCHLD
// is blocked.
void RunShepherd(const std::string& folder, Record record, Fd listener);

}  // namespace sluice::node
