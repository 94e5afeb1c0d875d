#include "common/notation/size.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

// Each is 1024 times the one before.
constexpr std::string_view kUnits = "KMGTP";

struct Amount {
  int64_t number;
  int power;  // Of 1024; 0 without a unit.
};

// Digits, and perhaps a unit in the form "G", "GB" or "GiB".
std::optional<Amount> ParseAmount(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = ParseNumber<int64_t>(text.substr(0, digits));
  if (!number) return std::nullopt;
  const std::string suffix = ToUpper(text.substr(digits));
  if (suffix.empty()) return Amount{*number, 0};
  const size_t unit = kUnits.find(suffix.front());
  const std::string_view tail = std::string_view(suffix).substr(1);
  if (unit == std::string_view::npos || !(tail.empty() || tail == "B" || tail == "IB")) {
    return std::nullopt;
  }
  return Amount{*number, static_cast<int>(unit) + 1};
}

std::optional<int64_t> Scale(int64_t number, int power) {
  if (number > INT64_MAX >> (10 * power)) return std::nullopt;
  return number << (10 * power);
}

std::string FormatExactly(int64_t number, size_t power) {
  for (; number != 0 && number % 1024 == 0 && power < kUnits.size(); ++power) number /= 1024;
  if (power == 0 || number == 0) return std::to_string(number);
  return fmt::format("{}{}", number, kUnits[power - 1]);
}

}  // namespace

std::optional<Mebibytes> ParseMemory(std::string_view text) {
  const auto amount = ParseAmount(text);
  if (!amount || amount->power > 4) return std::nullopt;
  if (amount->power == 1) return amount->number / 1024 + (amount->number % 1024 != 0 ? 1 : 0);
  return Scale(amount->number, std::max(amount->power - 2, 0));
}

std::string FormatMemory(Mebibytes size) { return FormatExactly(size, 2); }

std::optional<int64_t> ParseCount(std::string_view text) {
  const auto amount = ParseAmount(text);
  return amount ? Scale(amount->number, amount->power) : std::nullopt;
}

std::string FormatCount(int64_t count) { return FormatExactly(count, 0); }

}  // namespace sluice
