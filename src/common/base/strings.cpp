#include "common/base/strings.h"

#include <algorithm>

namespace sluice {
namespace {

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char Upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n\f\v";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string ToLower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), Lower);
  return result;
}

std::string ToUpper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), Upper);
  return result;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, Lower, Lower);
}

bool StartsWithIgnoringCase(std::string_view text, std::string_view prefix) {
  return EqualsIgnoringCase(text.substr(0, prefix.size()), prefix);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::optional rest = text; rest;) {
    const auto [piece, after] = SplitOnce(*rest, separator);
    pieces.push_back(piece);
    rest = after;
  }
  return pieces;
}

std::vector<std::string_view> SplitList(std::string_view text, char separator) {
  std::vector<std::string_view> items = Split(text, separator);
  std::ranges::transform(items, items.begin(), Trim);
  std::erase(items, std::string_view{});
  return items;
}

bool ListContains(std::string_view list, std::string_view item) {
  for (std::optional rest = list; rest;) {
    const auto [piece, after] = SplitOnce(*rest, ',');
    if (Trim(piece) == item) return true;
    rest = after;
  }
  return false;
}

std::pair<std::string_view, std::optional<std::string_view>> SplitOnce(std::string_view text,
                                                                       char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace sluice
