#include "cli/format/reservation_text.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

struct FlagName {
  v1::ReservationFlag flag;
  std::string_view shown;
  std::string_view given;
};

constexpr FlagName kFlagNames[] = {
    {v1::RESERVATION_MAINT, "MAINT", "MAINT"},
    {v1::RESERVATION_FLEX, "FLEX", "FLEX"},
    {v1::RESERVATION_OVERLAP, "OVERLAP", "OVERLAP"},
    {v1::RESERVATION_IGNORE_JOBS, "IGNORE_JOBS", "IGNORE_JOBS"},
    {v1::RESERVATION_HOURLY, "HOURLY", "HOURLY"},
    {v1::RESERVATION_DAILY, "DAILY", "DAILY"},
    {v1::RESERVATION_WEEKDAY, "WEEKDAY", "WEEKDAY"},
    {v1::RESERVATION_WEEKEND, "WEEKEND", "WEEKEND"},
    {v1::RESERVATION_WEEKLY, "WEEKLY", "WEEKLY"},
    {v1::RESERVATION_SPEC_NODES, "SPEC_NODES", ""},
    {v1::RESERVATION_ALL_NODES, "ALL_NODES", ""},
    {v1::RESERVATION_ANY_NODES, "ANY_NODES", "ANY_NODES"},
    {v1::RESERVATION_STATIC_ALLOC, "STATIC", "STATIC_ALLOC"},
    {v1::RESERVATION_PART_NODES, "PART_NODES", "PART_NODES"},
    {v1::RESERVATION_TIME_FLOAT, "TIME_FLOAT", "TIME_FLOAT"},
    {v1::RESERVATION_REPLACE, "REPLACE", "REPLACE"},
    {v1::RESERVATION_REPLACE_DOWN, "REPLACE_DOWN", "REPLACE_DOWN"},
    {v1::RESERVATION_PURGE_COMP, "PURGE_COMP", "PURGE_COMP"},
    {v1::RESERVATION_NO_HOLD_JOBS_AFTER, "NO_HOLD_JOBS_AFTER_END", "NO_HOLD_JOBS_AFTER_END"},
    {v1::RESERVATION_MAGNETIC, "MAGNETIC", "MAGNETIC"},
    {v1::RESERVATION_USER_DELETE, "USER_DELETE", "USER_DELETE"},
    // Other spellings.
    {v1::RESERVATION_MAINT, "", "MAINTENANCE"},
    {v1::RESERVATION_ANY_NODES, "", "LICENSE_ONLY"},
};

const FlagName* NameOf(int flag) {
  const FlagName* found = std::ranges::find_if(
      kFlagNames, [flag](const FlagName& name) { return static_cast<int>(name.flag) == flag; });
  return found == std::end(kFlagNames) ? nullptr : found;
}

std::string Length(const v1::Reservation& reservation) {
  return FormatDuration(Duration{reservation.end_time() - reservation.start_time()});
}

std::string_view State(const v1::Reservation& reservation) {
  return reservation.active() ? "ACTIVE" : "INACTIVE";
}

}  // namespace

std::optional<v1::ReservationFlag> ParseReservationFlag(std::string_view word) {
  std::optional<v1::ReservationFlag> found;
  bool ambiguous = word.empty();
  for (const FlagName& name : kFlagNames) {
    if (name.given.empty() || !StartsWithIgnoringCase(name.given, word)) continue;
    if (word.size() == name.given.size()) return name.flag;
    ambiguous = ambiguous || (found && *found != name.flag);
    found = name.flag;
  }
  return ambiguous ? std::nullopt : found;
}

std::string_view SettableName(v1::ReservationFlag flag) {
  const FlagName* name = NameOf(flag);
  return name == nullptr ? "" : name->given;
}

bool HasFlag(const v1::Reservation& reservation, v1::ReservationFlag flag) {
  return std::ranges::count(reservation.flags(), static_cast<int>(flag)) != 0;
}

std::string ReservationFlags(const v1::Reservation& reservation) {
  std::vector<std::string> names;
  for (const int flag : reservation.flags()) {
    const FlagName* name = NameOf(flag);
    if (name == nullptr) continue;
    names.emplace_back(name->shown);
    if (flag == v1::RESERVATION_PURGE_COMP) {
      names.back() += '=' + FormatDuration(Duration{reservation.purge_seconds()});
    }
  }
  return Join(names);
}

std::string ReservationRecord(const v1::Reservation& reservation, RecordStyle style) {
  Record record(style);
  record.Line("ReservationName={} StartTime={} EndTime={} Duration={}", reservation.name(),
              ShowTime(reservation.start_time(), "Unknown"),
              ShowTime(reservation.end_time(), "Unknown"), Length(reservation));
  record.Line("Nodes={} NodeCnt={} CoreCnt={} Features={} PartitionName={} Flags={}",
              OrNull(reservation.nodes()), reservation.node_count(), reservation.core_count(),
              OrNull(reservation.features()), OrNull(reservation.partition()),
              ReservationFlags(reservation));
  for (const v1::Reservation::Part& part : reservation.parts()) {
    record.Line("  NodeName={} CoreIDs={}", part.node(), OrNull(part.core_ids()));
    std::vector<std::string> gres;
    for (const v1::GresShare& share : part.gres()) {
      gres.push_back(ShowGres(share, !share.devices().empty()));
    }
    if (style.details && !gres.empty()) record.Extend(" GRES={}", Join(gres));
  }
  record.Line("TRES={}", OrNull(ShowTres(reservation.tres())));
  record.Line("AllowedPartitions={} QOS={}", OrNull(reservation.allowed_partitions()),
              OrNull(reservation.qos()));
  record.Line("Users={} Groups={} Accounts={} Licenses={} State={} BurstBuffer=(null)",
              OrNull(reservation.users()), OrNull(reservation.groups()),
              OrNull(reservation.accounts()), OrNull(reservation.licenses()), State(reservation));
  record.Line("MaxStartDelay=(null)");
  record.Optional("Comment", reservation.comment());
  return std::move(record).Finish();
}

std::string ReservationTable(const v1::ReservationList& list, bool with_header) {
  constexpr std::string_view kLine = "{:{}}  {:>8}  {:>19}  {:>19}  {:>11}  {}\n";
  constexpr std::string_view kFirstHeader = "RESV_NAME";
  size_t width = kFirstHeader.size();
  std::string text;
  if (with_header) {
    for (const v1::Reservation& entry : list.reservations()) {
      width = std::max(width, entry.name().size());
    }
    text = fmt::format(kLine, kFirstHeader, width, "STATE", "START_TIME", "END_TIME", "DURATION",
                       "NODELIST");
  }
  for (const v1::Reservation& entry : list.reservations()) {
    text +=
        fmt::format(kLine, Printable(entry.name()), width, State(entry),
                    ShowTime(entry.start_time(), "Unknown"), ShowTime(entry.end_time(), "Unknown"),
                    Length(entry), OrNull(entry.nodes()));
  }
  return text;
}

}  // namespace sluice::cli
