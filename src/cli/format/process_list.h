// A node's processes, as `sluice ps` and `scontrol listpids` print them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "sluice/node/step_link.pb.h"

namespace sluice::cli {

using Processes = std::span<const node::HostProcess>;

// A job that is not `node`'s, but another daemon's on the same machine, shows as "7@n2".
std::string ProcessTable(Processes processes, std::string_view node, int64_t now, bool with_header);

// One object, on one line.
std::string ProcessJson(Processes processes, std::string_view node, int64_t now);

// By job and step, with each step's tasks first.
std::string PidTable(Processes processes);

}  // namespace sluice::cli
