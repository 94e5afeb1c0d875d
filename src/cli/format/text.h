// Values as the commands print them.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/types.h"

namespace sluice::cli {

inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// `text` with a blank for each line break or tab, and "?" for any other character that would
// steer a terminal. Users choose job names, and other users' terminals show them.
std::string Printable(std::string_view text);

bool IsUtf8(const std::string& text);

struct CellShape {
  size_t width = 0;  // In a terminal's columns; 0 is as wide as the text.
  bool right = false;
  bool mark_cut = false;  // Text that is cut ends in "+".
};

// Appends Printable(text), padded or cut to the shape's width, and never inside a character.
void AppendCell(std::string& line, std::string_view text, CellShape shape);

inline std::string Or(std::string_view text, std::string_view fallback) {
  return std::string(text.empty() ? fallback : text);
}
inline std::string OrNull(std::string_view text) { return Or(text, "(null)"); }

// The value of an environment variable; empty if it is not set.
std::string_view Variable(const char* name);

// The name of this host, without its domain.
std::string ThisHost();

std::tm LocalTime(int64_t time);

// A moment in the local zone, in a format of strftime(3).
std::string ShowLocal(int64_t time, const char* format);

// A moment as SLURM_TIME_FORMAT asks, or `none` for 0.
std::string ShowTime(int64_t time, std::string_view none);

// "Fri Mar 01 08:30:00 2040", the line above a long listing.
std::string ShowDate(Time time);

// "[[D-]H:]M:SS", as squeue and sinfo print a length of time.
std::string ShortDuration(int64_t seconds);

// Powers of 1024.
enum class Unit : uint8_t { kOne, kKibi, kMebi, kGibi, kTebi, kPebi };

// What --units and --noconvert choose.
struct UnitStyle {
  std::optional<Unit> fixed;
  bool convert = true;
};

// "1500M", "2G" or "1.50G": without a style, the largest unit in which the amount is a whole
// number or a half.
std::string ShowAmount(double amount, Unit unit, UnitStyle style = {});

}  // namespace sluice::cli
