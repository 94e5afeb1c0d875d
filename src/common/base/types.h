// The ids, times and sizes that every part of Sluice shares.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>

namespace sluice {

enum class JobId : uint32_t {};

constexpr uint32_t Raw(JobId id) { return static_cast<uint32_t>(id); }

using Mebibytes = int64_t;
using Duration = std::chrono::seconds;
using Minutes = std::chrono::minutes;
using Time = std::chrono::sys_seconds;

// In a field that counts minutes, nodes or CPUs: no limit.
inline constexpr uint32_t kUnlimited = UINT32_MAX;

constexpr Time FromUnix(int64_t seconds) { return Time{Duration{seconds}}; }
constexpr int64_t ToUnix(Time time) { return time.time_since_epoch().count(); }

inline Time WallClock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

}  // namespace sluice

template <>
struct fmt::formatter<sluice::JobId> : fmt::formatter<uint32_t> {
  template <typename Context>
  auto format(sluice::JobId id, Context& context) const {
    return formatter<uint32_t>::format(sluice::Raw(id), context);
  }
};
