// When HealthCheckProgram runs.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/config/settings.h"

namespace sluice::node {

enum class Occupancy : uint8_t { kIdle, kMixed, kAllocated };

class HealthSchedule {
 public:
  // Refuses a word of HealthCheckNodeState that it does not know.
  static Result<HealthSchedule> From(const Settings& settings, std::string_view node);

  bool RunsAtStart() const { return at_start_; }
  bool RunsWhen(Occupancy occupancy) const;

  // Until the next run, if there are any. They follow the wall clock, so that all nodes disturb a
  // parallel job at the same moment, unless CYCLE spreads them.
  std::optional<std::chrono::milliseconds> Wait(std::chrono::system_clock::time_point now) const;

 private:
  bool at_start_ = false;
  uint8_t occupancies_ = 0;
  std::chrono::milliseconds interval_{0};
  std::chrono::milliseconds offset_{0};
};

}  // namespace sluice::node
