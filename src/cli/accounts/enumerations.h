// sacctmgr's words for admin levels, and for the flags and preemption modes of a QOS.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sluice/v1/accounts.pb.h"

namespace sluice::cli::accounts {

std::optional<v1::UserEntry::AdminLevel> ParseAdminLevel(std::string_view word);
std::string AdminLevelName(v1::UserEntry::AdminLevel level);

std::optional<v1::Qos::PreemptMode> ParsePreemptMode(std::string_view word);
// In lower case.
std::string PreemptModeName(v1::Qos::PreemptMode mode);

std::optional<v1::Qos::Flag> ParseQosFlag(std::string_view word);
// "DenyOnLimit,NoReserve"
std::string QosFlagNames(const v1::Qos& qos);
std::string AllQosFlagNames();

}  // namespace sluice::cli::accounts
