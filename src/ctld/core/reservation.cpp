#include "ctld/core/reservation.h"

#include <ctime>

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using sched::Interval;
using sched::Resources;

// How many occurrences the plan sees. Any job that one of them would block meets an early one.
constexpr size_t kPlannedOccurrences = 64;

// The same time of day some days later, across any change of daylight saving time.
Time DaysLater(Time time, int days, int* weekday = nullptr) {
  const time_t seconds = ToUnix(time);
  tm local{};
  localtime_r(&seconds, &local);
  local.tm_mday += days;
  local.tm_isdst = -1;
  const time_t later = mktime(&local);
  if (weekday != nullptr) *weekday = local.tm_wday;
  return FromUnix(later);
}

Time NextStart(const Reservation& reservation, Time start) {
  if (reservation.Has(v1::RESERVATION_HOURLY)) return start + std::chrono::hours{1};
  if (reservation.Has(v1::RESERVATION_WEEKLY)) return DaysLater(start, 7);
  for (int days = 1;; ++days) {
    int weekday = 0;
    const Time next = DaysLater(start, days, &weekday);
    const bool weekend = weekday == 0 || weekday == 6;
    if (!reservation.Has(weekend ? v1::RESERVATION_WEEKDAY : v1::RESERVATION_WEEKEND)) return next;
  }
}

Interval Next(const Reservation& reservation, Interval window) {
  const Time start = NextStart(reservation, window.begin);
  return {start, start + (window.end - window.begin)};
}

// The first occurrence, from `window` on, that ends after `time`.
Interval FirstPast(const Reservation& reservation, Interval window, Time time) {
  const auto weeks = std::chrono::floor<std::chrono::weeks>(time - window.end).count() - 1;
  if (weeks > 0) {
    const Time start = DaysLater(window.begin, static_cast<int>(weeks * 7));
    window = {start, start + (window.end - window.begin)};
  }
  while (window.end <= time) window = Next(reservation, window);
  return window;
}

std::vector<Interval> Windows(const Reservation& reservation, Time now) {
  const Duration shift{reservation.Has(v1::RESERVATION_TIME_FLOAT) ? ToUnix(now) : 0};
  std::vector<Interval> windows{{FromUnix(reservation.stated().start_time()) + shift,
                                 FromUnix(reservation.stated().end_time()) + shift}};
  while (reservation.Recurs() && windows.size() < kPlannedOccurrences) {
    windows.push_back(Next(reservation, windows.back()));
  }
  return windows;
}

sched::Reservation::Part PartOf(const NodeConfig& node, const sched::NodeType& type,
                                const v1::Reservation::Part& stated) {
  sched::Reservation::Part part;
  for (const uint32_t core : IndexSet::Parse(stated.core_ids()).value_or(IndexSet{}).ToVector()) {
    for (uint32_t thread = 0; thread < type.threads_per_core; ++thread) {
      const uint32_t cpu = core * type.threads_per_core + thread;
      if (cpu < type.cpus) part.cpus.Add(cpu);
    }
  }
  part.amount[Resources::kCpuParts] = std::ssize(part.cpus) * sched::kPartsPerCpu;
  for (size_t slot = 0; slot < node.gres.size(); ++slot) {
    for (const v1::GresShare& gres : stated.gres()) {
      if (gres.name() != node.gres[slot].name || gres.type() != node.gres[slot].type) continue;
      part.amount[Resources::kGres + slot] = std::min(gres.count(), node.gres[slot].count);
    }
  }
  return part;
}

}  // namespace

bool Reservation::Has(v1::ReservationFlag flag) const {
  return std::ranges::count(stated().flags(), flag) > 0;
}

void Reservation::Set(v1::ReservationFlag flag, bool on) {
  if (Has(flag) == on) return;
  auto& flags = *stated().mutable_flags();
  if (on) {
    flags.Add(flag);
    std::sort(flags.begin(), flags.end());
  } else {
    flags.erase(std::find(flags.begin(), flags.end(), flag));
  }
}

bool Reservation::Recurs() const {
  return std::ranges::any_of(stated().flags(), [](int flag) {
    return flag >= v1::RESERVATION_HOURLY && flag <= v1::RESERVATION_WEEKLY;
  });
}

void Derive(const Inventory& inventory, Time now, Reservation& reservation) {
  const v1::Reservation& stated = reservation.stated();
  reservation.nodes = inventory.NoNodes();
  if (const auto names = ExpandHostlist(stated.nodes()); names.ok()) {
    for (const std::string& name : *names) {
      if (const std::optional<NodeIndex> node = inventory.FindNode(name))
        reservation.nodes.Add(*node);
    }
  }
  sched::Reservation& claim =
      reservation.claim = {.id = reservation.id(),
                           .windows = Windows(reservation, now),
                           .nodes = reservation.nodes,
                           .maintenance = reservation.Has(v1::RESERVATION_MAINT),
                           .flexible = reservation.Has(v1::RESERVATION_FLEX) ||
                                       reservation.Has(v1::RESERVATION_ANY_NODES)};
  for (const v1::Reservation::Part& part : stated.parts()) {
    const std::optional<NodeIndex> node = inventory.FindNode(part.node());
    if (!node) continue;
    const NodeConfig& config = *inventory.nodes[*node].config;
    claim.nodes.Remove(*node);
    claim.parts[*node] = PartOf(config, inventory.TypeOf(config), part);
  }
  for (const std::string_view license : SplitList(stated.licenses())) {
    const Result<std::vector<sched::LicenseNeed>> need = ParseLicenses(inventory, license);
    if (need.ok())
      claim.parts[need->front().pool].amount += Resources::Licenses(need->front().count);
  }
  reservation.active = reservation.window().Contains(now);
}

void AdvancePast(Time time, Reservation& reservation) {
  v1::Reservation& stated = reservation.stated();
  const Interval window =
      FirstPast(reservation, {FromUnix(stated.start_time()), FromUnix(stated.end_time())}, time);
  stated.set_start_time(ToUnix(window.begin));
  stated.set_end_time(ToUnix(window.end));
}

bool OverlapInTime(const Reservation& a, const Reservation& b) {
  // Every pattern repeats within a week.
  const Time horizon = std::max(a.window().end, b.window().end) + std::chrono::weeks{2};
  for (Interval first = a.window(), second = b.window(); !first.Overlaps(second);) {
    const bool a_is_behind = first.end <= second.begin;
    const Reservation& behind = a_is_behind ? a : b;
    Interval& window = a_is_behind ? first : second;
    if (!behind.Recurs() || window.begin > horizon) return false;
    window = FirstPast(behind, window, (a_is_behind ? second : first).begin);
  }
  return true;
}

bool PassesList(std::string_view list, const std::vector<std::string>& names) {
  if (list.empty()) return true;
  const bool denies = list.starts_with('-');
  return denies != std::ranges::any_of(names, [&](const std::string& name) {
           return ListContains(list, denies ? "-" + name : name);
         });
}

}  // namespace sluice::core
