// Asks a node what runs on it.
#pragma once

#include <string>
#include <vector>

#include "cli/client/client.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::cli {

// In the order of their pids. The controller says who may ask, and whose processes they see.
Result<std::vector<node::HostProcess>> FetchProcesses(const std::string& node, Client& client);

}  // namespace sluice::cli
