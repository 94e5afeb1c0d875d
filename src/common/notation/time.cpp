#include "common/notation/time.h"

#include <algorithm>
#include <ctime>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr int64_t kMinute = 60;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;

struct NamedNumber {
  std::string_view name;
  int64_t number;
};

constexpr NamedNumber kNamedHours[] = {
    {"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16},
};
constexpr NamedNumber kNamedDays[] = {{"today", 0}, {"tomorrow", 1}};
constexpr NamedNumber kTimeUnits[] = {
    {"seconds", 1}, {"minutes", kMinute}, {"hours", kHour}, {"days", kDay}, {"weeks", 7 * kDay},
};

std::tm LocalTime(Time time) {
  const std::time_t seconds = ToUnix(time);
  std::tm fields{};
  localtime_r(&seconds, &fields);
  return fields;
}

// Reads a moment as a run of parts, each of which gives a date, a time of day or both.
class MomentReader {
 public:
  MomentReader(std::string_view text, Time now) : text_(text), now_(now) {}

  // On failure, position() is where the text stopped making sense.
  bool Read() {
    while (position_ < text_.size()) {
      if (!ReadPart() && !Take(" ") && !Take("\t") && !Take("-") && !Take("T")) return false;
      if (broken_) return false;
    }
    return exact_ || date_ || clock_;
  }

  Time Resolve(Tense tense) const {
    if (exact_) return *exact_;
    const std::tm today = LocalTime(now_);
    Date date = date_.value_or(Date{today.tm_year + 1900, today.tm_mon + 1, today.tm_mday});
    const bool guess_year = !date.year;
    if (guess_year) date.year = today.tm_year + 1900;
    const Time moment = At(date);
    const int direction = tense == Tense::kFuture ? 1 : -1;
    const bool wrong_side = tense == Tense::kFuture ? moment < now_ : moment > now_;
    if (!date_ && wrong_side && tense == Tense::kFuture) ++date.day;
    if (guess_year && wrong_side) *date.year += direction;
    return At(date);
  }

  size_t position() const { return position_; }

 private:
  struct Date {
    std::optional<int> year;
    int month;
    int day;
  };

  Time At(const Date& date) const {
    const int clock = clock_.value_or(0);
    std::tm fields{.tm_sec = clock % 60,
                   .tm_min = clock / 60 % 60,
                   .tm_hour = clock / 3600,
                   .tm_mday = date.day,
                   .tm_mon = date.month - 1,
                   .tm_year = date.year.value_or(0) - 1900,
                   .tm_isdst = -1};
    return FromUnix(std::mktime(&fields));
  }

  std::string_view rest() const { return text_.substr(position_); }
  size_t DigitsAhead() const {
    return std::min(rest().find_first_not_of("0123456789"), rest().size());
  }

  bool Take(std::string_view word) {
    if (!StartsWithIgnoringCase(rest(), word)) return false;
    position_ += word.size();
    return true;
  }

  // Up to `digits` digits that make a number from `low` to `high`.
  template <typename T = int>
  T Number(size_t digits, T low, T high) {
    if (broken_) return low;
    const size_t length = std::min(digits, DigitsAhead());
    const auto number = ParseNumber<T>(rest().substr(0, length));
    broken_ = !number || *number < low || *number > high;
    if (broken_) return low;
    position_ += length;
    return *number;
  }

  bool ReadPart() {
    for (const auto& [name, hour] : kNamedHours) {
      if (!Take(name)) continue;
      clock_ = hour * kHour;
      return true;
    }
    for (const auto& [name, days] : kNamedDays) {
      if (!Take(name)) continue;
      const std::tm today = LocalTime(now_);
      date_ = {today.tm_year + 1900, today.tm_mon + 1, today.tm_mday + static_cast<int>(days)};
      return true;
    }
    if (Take("now")) {
      ReadOffset();
    } else if (Take("uts")) {
      exact_ = FromUnix(Number<int64_t>(11, 1, INT64_MAX));
    } else if (const size_t digits = DigitsAhead(); digits == 0) {
      return false;
    } else if (const std::string_view after = Trim(rest().substr(digits));
               after.starts_with(':') || StartsWithIgnoringCase(after, "am") ||
               StartsWithIgnoringCase(after, "pm")) {
      ReadClock();
    } else {
      ReadDate();
    }
    return true;
  }

  void SkipBlanks() {
    while (Take(" ") || Take("\t")) {
    }
  }

  // What follows "now": nothing, or a sign, a count and perhaps a unit.
  void ReadOffset() {
    exact_ = now_;
    SkipBlanks();
    if (rest().empty()) return;
    const int sign = Take("-") ? -1 : 1;
    broken_ = sign > 0 && !Take("+");
    SkipBlanks();
    int64_t seconds = Number<int64_t>(10, 0, INT32_MAX);
    SkipBlanks();
    for (const auto& [name, length] : kTimeUnits) {
      if (broken_ || !(Take(name) || Take(name.substr(0, name.size() - 1)))) continue;
      seconds *= length;
      break;
    }
    broken_ = broken_ || !Trim(rest()).empty();
    exact_ = now_ + Duration{sign * seconds};
  }

  void ReadClock() {
    int hour = Number(2, 0, 23);
    const int minute = Take(":") ? Number(2, 0, 59) : 0;
    const int second = Take(":") ? Number(2, 0, 59) : 0;
    SkipBlanks();
    const bool afternoon = Take("pm");
    if (afternoon || Take("am")) {
      broken_ = broken_ || hour > 12;
      hour = hour % 12 + (afternoon ? 12 : 0);
    }
    clock_ = (hour * 60 + minute) * 60 + second;
  }

  // YYYY-MM-DD, or MMDD[YY] with "/" or "." allowed between the parts.
  void ReadDate() {
    Date date{};
    if (DigitsAhead() == 4 && rest().substr(4).starts_with('-') &&
        rest().substr(5).find('-') <= 2) {
      date.year = Number(4, 1900, 9999);
      Take("-");
      date.month = Number(2, 1, 12);
      Take("-");
      date.day = Number(2, 1, 31);
    } else {
      const auto take_mark = [this] { return Take("/") || Take("."); };
      date.month = Number(2, 1, 12);
      take_mark();
      date.day = Number(2, 1, 31);
      if (take_mark() || DigitsAhead() > 0) {
        date.year = DigitsAhead() == 4 ? Number(4, 1900, 9999) : 2000 + Number(2, 0, 99);
      }
    }
    date_ = date;
  }

  std::string_view text_;
  Time now_;
  size_t position_ = 0;
  bool broken_ = false;
  std::optional<Time> exact_;
  std::optional<Date> date_;
  std::optional<int> clock_;  // Seconds since midnight.
};

}  // namespace

std::optional<Duration> ParseDuration(std::string_view text) {
  if (text == "-1" || EqualsIgnoringCase(text, "INFINITE") ||
      EqualsIgnoringCase(text, "UNLIMITED")) {
    return kInfiniteDuration;
  }
  const auto [head, after_days] = SplitOnce(text, '-');
  const auto days = after_days ? ParseNumber<uint32_t>(head) : 0;
  const std::vector<std::string_view> parts = Split(after_days.value_or(head), ':');
  if (!days || parts.size() > 3) return std::nullopt;
  int64_t seconds = *days * kDay;
  int64_t unit = after_days || parts.size() == 3 ? kHour : kMinute;
  for (const std::string_view part : parts) {
    const auto count = ParseNumber<uint32_t>(part);
    if (!count) return std::nullopt;
    seconds += *count * unit;
    unit /= 60;
  }
  return Duration{seconds};
}

std::optional<uint32_t> ParseMinutes(std::string_view text) {
  const auto length = ParseDuration(text);
  if (!length) return std::nullopt;
  if (*length == kInfiniteDuration) return kUnlimited;
  const int64_t minutes = std::chrono::ceil<Minutes>(*length).count();
  if (minutes > INT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(minutes);
}

std::string FormatDuration(Duration length) {
  if (length == kInfiniteDuration) return "UNLIMITED";
  const int64_t seconds = length.count();
  if (seconds < 0) return "INVALID";
  const std::string clock = fmt::format("{:02}:{:02}:{:02}", seconds % kDay / kHour,
                                        seconds % kHour / kMinute, seconds % kMinute);
  return seconds >= kDay ? fmt::format("{}-{}", seconds / kDay, clock) : clock;
}

std::string FormatMinutes(uint32_t minutes) {
  return FormatDuration(minutes == kUnlimited ? kInfiniteDuration : Duration{minutes * kMinute});
}

Result<Time> ParseTime(std::string_view text, Time now, Tense tense) {
  MomentReader reader(text, now);
  if (reader.Read()) return reader.Resolve(tense);
  return Refusal(Error::kInvalidTime,
                 fmt::format("Invalid time specification (pos={}): {}", reader.position(), text));
}

std::string FormatTime(Time time) {
  const std::tm local = LocalTime(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec);
}

}  // namespace sluice
