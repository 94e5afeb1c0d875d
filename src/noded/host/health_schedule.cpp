#include "noded/host/health_schedule.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

constexpr uint8_t Bit(Occupancy occupancy) { return 1U << static_cast<unsigned>(occupancy); }
constexpr uint8_t kAny =
    Bit(Occupancy::kIdle) | Bit(Occupancy::kMixed) | Bit(Occupancy::kAllocated);

struct StateWord {
  std::string_view name;
  uint8_t occupancies = 0;
};

// A node does not know whether it is drained, nor a daemon why it was started.
constexpr StateWord kWords[] = {
    {"ALLOC", Bit(Occupancy::kAllocated)},
    {"ANY", kAny},
    {"CYCLE"},
    {"IDLE", Bit(Occupancy::kIdle)},
    {"MIXED", Bit(Occupancy::kMixed)},
    {"NONDRAINED_IDLE", Bit(Occupancy::kIdle)},
    {"REBOOT_ONLY"},
    {"START_ONLY"},
};

}  // namespace

Result<HealthSchedule> HealthSchedule::From(const Settings& settings, std::string_view node) {
  const Parameters& words = settings.health_check_node_state;
  HealthSchedule schedule;
  for (const std::string_view word : SplitList(words.text())) {
    const StateWord* const found = std::ranges::find(kWords, ToUpper(word), &StateWord::name);
    if (found == std::end(kWords)) {
      return Failure("HealthCheckNodeState: there is no state \"{}\"", word)
          .Hint("there are ALLOC, ANY, CYCLE, IDLE, MIXED, NONDRAINED_IDLE and START_ONLY");
    }
    schedule.occupancies_ |= found->occupancies;
  }
  if (schedule.occupancies_ == 0) schedule.occupancies_ = kAny;
  if (settings.health_check_program.empty()) return schedule;

  const bool only_at_start = words.Has("START_ONLY") || words.Has("REBOOT_ONLY");
  if (!only_at_start) schedule.interval_ = settings.health_check_interval;
  schedule.at_start_ = only_at_start || schedule.interval_.count() > 0;
  if (words.Has("CYCLE") && schedule.interval_.count() > 0) {
    schedule.offset_ =
        milliseconds(std::hash<std::string_view>()(node) % schedule.interval_.count());
  }
  return schedule;
}

bool HealthSchedule::RunsWhen(Occupancy occupancy) const {
  return (occupancies_ & Bit(occupancy)) != 0;
}

std::optional<milliseconds> HealthSchedule::Wait(std::chrono::system_clock::time_point now) const {
  if (interval_.count() == 0) return std::nullopt;
  return interval_ -
         (std::chrono::floor<milliseconds>(now.time_since_epoch()) - offset_) % interval_;
}

}  // namespace sluice::node
