// Lengths of time and moments, as Slurm reads and writes them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/types.h"

namespace sluice {

inline constexpr Duration kInfiniteDuration = Duration::max();

// "M", "M:S", "H:M:S", "D-H", "D-H:M" or "D-H:M:S". "INFINITE", "UNLIMITED" and "-1" give
// kInfiniteDuration.
std::optional<Duration> ParseDuration(std::string_view text);

// The same forms, rounded up to whole minutes; the infinite ones give kUnlimited, and "0" gives 0.
std::optional<uint32_t> ParseMinutes(std::string_view text);

// "[D-]HH:MM:SS" or "UNLIMITED", as scontrol and sacct print a length.
std::string FormatDuration(Duration length);
std::string FormatMinutes(uint32_t minutes);

// A moment in the local zone, in any form that `sbatch --begin` takes. A time of day or a date
// without a year is the next such moment. For kPast, as sacct reads it, a time of day is today's
// and such a date is the latest one.
// The refusal's message is Slurm's "Invalid time specification (pos=N): TEXT".
enum class Tense : uint8_t { kFuture, kPast };
Result<Time> ParseTime(std::string_view text, Time now, Tense tense = Tense::kFuture);

// "YYYY-MM-DDThh:mm:ss" in the local zone.
std::string FormatTime(Time time);

}  // namespace sluice
