// Small operations on ASCII text.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix);

// The pieces between separators, empty ones included.
std::vector<std::string_view> Split(std::string_view text, char separator);

// The items of a list as people write it: trimmed, and without empty ones.
std::vector<std::string_view> SplitList(std::string_view text, char separator = ',');

// Whether `item` is in the comma-separated `list`.
bool ListContains(std::string_view list, std::string_view item);

// The text before and after the first separator; without one, the second part is absent.
std::pair<std::string_view, std::optional<std::string_view>> SplitOnce(std::string_view text,
                                                                       char separator);

template <typename Range>
std::string Join(const Range& items, std::string_view separator = ",") {
  return fmt::format("{}", fmt::join(items, separator));
}

// The whole of `text` as a number that fits T.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);  // NOLINT: it has its end.
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace sluice
