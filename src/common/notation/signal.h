// Signals by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice {

// "USR1", "SIGUSR1" or "10", in any letter case. Numbers run from 0 to 64.
std::optional<int> ParseSignal(std::string_view text);

// "USR1", or the number for a signal without a name.
std::string SignalName(int signal);

}  // namespace sluice
