// One call to the controller's API, for what a daemon must know before it can register.
#pragma once

#include <string>
#include <string_view>

#include "noded/dial.h"

namespace sluice::node {

// Blocks for some seconds at most. Fails with Error::kUnreachable if no answer came.
Result<std::string> CallController(const Route& route, std::string_view method,
                                   const std::string& credential, const std::string& request);

}  // namespace sluice::node
