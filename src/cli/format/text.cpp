#include "cli/format/text.h"

#include <fmt/format.h>
#include <google/protobuf/stubs/common.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <cwchar>

#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

bool IsPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// What to show for one character, and how many columns that takes.
struct Glyph {
  std::string_view text;
  size_t columns = 1;
};

bool SteersTerminal(wchar_t c) {
  const bool changes_direction = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return c < ' ' || (c >= 0x7F && c <= 0x9F) || changes_direction;
}

// Consumes one character. Text is taken for UTF-8 whatever the locale says, since jobs and
// scripts often run in "C".
Glyph TakeGlyph(std::string_view& text) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  wchar_t c = 0;
  std::mbstate_t state{};
  size_t size = std::mbrtowc(&c, text.data(), text.size(), &state);
  if (size == 0 || size > text.size()) {
    // A byte of some older encoding stands for itself.
    size = 1;
    c = static_cast<unsigned char>(text.front());
  }
  const int columns = wcwidth(c);
  uselocale(before);

  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(size);
  if (c == '\t' || c == '\n' || c == '\r') return {" "};
  if (SteersTerminal(c)) return {"?"};
  return {bytes, columns < 0 ? 1 : static_cast<size_t>(columns)};
}

// The start of some text, made printable.
struct Fitted {
  std::string text;
  size_t columns = 0;
  bool whole = true;
};

Fitted Fit(std::string_view text, size_t width) {
  if (IsPlain(text)) {
    return {std::string(text.substr(0, width)), std::min(text.size(), width), text.size() <= width};
  }
  Fitted fitted;
  while (!text.empty()) {
    const Glyph glyph = TakeGlyph(text);
    fitted.whole = glyph.columns <= width - fitted.columns;
    if (!fitted.whole) break;
    fitted.text += glyph.text;
    fitted.columns += glyph.columns;
  }
  return fitted;
}

// SLURM_TIME_FORMAT=relative gives less detail the further away a moment is.
const char* RelativeFormat(const std::tm& moment) {
  const auto day_number = [](std::tm fields) { return timegm(&fields) / 86'400; };
  const int64_t days = day_number(moment) - day_number(LocalTime(ToUnix(WallClock())));
  if (days == -1) return "Ystday %H:%M";
  if (days == 0) return "%H:%M:%S";
  if (days == 1) return "Tomorr %H:%M";
  if (std::abs(days) > 365) return "%-d %b %Y";
  return days < 0 || days > 6 ? "%-d %b %H:%M" : "%a %H:%M";
}

}  // namespace

std::string Printable(std::string_view text) { return Fit(text, SIZE_MAX).text; }

bool IsUtf8(const std::string& text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text);
}

void AppendCell(std::string& line, std::string_view text, CellShape shape) {
  const auto append = [&](std::string_view shown, size_t columns) {
    const size_t padding = shape.width - std::min(shape.width, columns);
    const size_t begin = line.size();
    line.append(shown.size() + padding, ' ');
    shown.copy(&line[begin + (shape.right ? padding : 0)], shown.size());
  };
  const size_t room = shape.width == 0 ? SIZE_MAX : shape.width;
  if (text.size() <= room && IsPlain(text)) return append(text, text.size());
  Fitted fitted = Fit(text, room);
  if (!fitted.whole && shape.mark_cut) {
    fitted = Fit(text, shape.width - 1);
    fitted.text += '+';
    ++fitted.columns;
  }
  append(fitted.text, fitted.columns);
}

std::string_view Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string ThisHost() {
  utsname host{};
  uname(&host);
  return std::string(SplitOnce(host.nodename, '.').first);
}

std::tm LocalTime(int64_t time) {
  std::tm fields{};
  localtime_r(&time, &fields);
  return fields;
}

std::string ShowLocal(int64_t time, const char* format) {
  const std::tm fields = LocalTime(time);
  std::array<char, 256> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format, &fields)};
}

std::string ShowTime(int64_t time, std::string_view none) {
  if (time == 0) return std::string(none);
  const std::string style(Variable("SLURM_TIME_FORMAT"));
  if (style == "relative") return ShowLocal(time, RelativeFormat(LocalTime(time)));
  if (style.find('%') == std::string_view::npos) return FormatTime(FromUnix(time));
  return ShowLocal(time, style.c_str());
}

std::string ShowDate(Time time) { return ShowLocal(ToUnix(time), "%a %b %d %H:%M:%S %Y"); }

std::string ShortDuration(int64_t seconds) {
  // As of every waiting job, and fmt would be a tenth of what squeue does.
  if (seconds == 0) return "0:00";
  if (seconds < 0 || seconds >= 86'400) return FormatDuration(Duration{seconds});
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string ShowAmount(double amount, Unit unit, UnitStyle style) {
  constexpr std::string_view kSuffixes[] = {"", "K", "M", "G", "T", "P"};
  if (amount == 0) return "0";
  int power = static_cast<int>(unit);
  if (style.fixed) {
    amount = std::ldexp(amount, 10 * (power - static_cast<int>(*style.fixed)));
    power = static_cast<int>(*style.fixed);
  } else {
    for (; style.convert && amount >= 1024 && std::fmod(amount, 512) == 0 &&
           power < static_cast<int>(Unit::kPebi);
         ++power) {
      amount /= 1024;
    }
  }
  return fmt::format("{:.{}f}{}", amount, amount == std::floor(amount) ? 0 : 2, kSuffixes[power]);
}

}  // namespace sluice::cli
