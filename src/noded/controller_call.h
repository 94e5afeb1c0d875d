// One call to the controller's API, for what a daemon must know before it can register.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace sluice::node {

// Blocks for some seconds at most. Fails with Error::kUnreachable if no answer came. This starts
// threads, so it must come after the daemon's fork.
Result<std::string> CallController(const std::string& host, uint16_t port, std::string_view method,
                                   const std::string& credential, const std::string& request);

}  // namespace sluice::node
