// The names of the events that a job can ask for mail about.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::cli {

// The bits of JobSpec.mail_events for one name, or for "ALL", in any letter case.
std::optional<uint32_t> ParseMailEvent(std::string_view name);

// "BEGIN,END".
std::string ShowMailEvents(uint32_t events);

}  // namespace sluice::cli
