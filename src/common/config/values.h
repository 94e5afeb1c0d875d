// How the value of a key is read, and how a key is found in a table.
#pragma once

#include <concepts>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"
#include "common/base/strings.h"
#include "common/base/types.h"
#include "common/config/conf_reader.h"
#include "common/config/settings.h"

namespace sluice::conf {

// A refusal of a value says what was expected, and Explain adds the key.
Refusal Expected(std::string_view what);
Status Explain(Status status, const Word& word);

bool IsUnlimited(std::string_view text);

Status Parse(std::string_view text, std::string& value);
Status Parse(std::string_view text, Parameters& value);
Status Parse(std::string_view text, bool& value);
// Plain seconds.
Status Parse(std::string_view text, Duration& value);

template <std::integral T>
Status Parse(std::string_view text, T& value) {
  const std::optional<T> number = ParseNumber<T>(text);
  if (!number || std::cmp_less(*number, 0)) {
    return Expected(fmt::format("a whole number from 0 to {}", std::numeric_limits<T>::max()));
  }
  value = *number;
  return {};
}

// A count, or kUnlimited.
Status ParseLimit(std::string_view text, uint32_t& value);
// A time such as "1-12:00:00" in minutes, or kUnlimited.
Status ParseTimeLimit(std::string_view text, uint32_t& value);
// Mebibytes, where "UNLIMITED" is 0.
Status ParseMebibytes(std::string_view text, Mebibytes& value);

template <typename T>
struct Choice {
  std::string_view name;
  T value;
};

// The row of `table` whose name is `name` in any letter case, or null.
template <typename Table>
auto FindRow(const Table& table, std::string_view name) -> decltype(&*std::begin(table)) {
  for (const auto& row : table) {
    if (row.name.size() == name.size() && EqualsIgnoringCase(row.name, name)) return &row;
  }
  return nullptr;
}

template <typename Table>
std::vector<std::string_view> NamesIn(const Table& table) {
  std::vector<std::string_view> names;
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

template <typename T, size_t N>
Status Choose(std::string_view text, const Choice<T> (&choices)[N], T& value) {
  const Choice<T>* const choice = FindRow(choices, text);
  if (choice == nullptr) return Expected("one of " + Join(NamesIn(choices), ", "));
  value = choice->value;
  return {};
}

// Names the nearest of the `known` keys.
Refusal UnknownKey(std::string_view key, std::span<const std::string_view> known);

// A key of a line that describes a T. One without `apply` is accepted and not needed.
template <typename T>
struct Key {
  std::string_view name;
  Status (*apply)(std::string_view value, T& target) = nullptr;
};

// Parses into the member of `target` that the chain of member pointers leads to.
template <auto... Members>
constexpr auto kSet = [](std::string_view text, auto& target) -> Status {
  return Parse(text, (target.*....*Members));
};

// The same with a reader of its own.
template <auto Reader, auto... Members>
constexpr auto kRead = [](std::string_view text, auto& target) -> Status {
  return Reader(text, (target.*....*Members));
};

template <typename T, size_t N>
Status ApplyWords(std::span<const Word> words, const Key<T> (&keys)[N], T& target) {
  for (const Word& word : words) {
    const Key<T>* const key = FindRow(keys, word.key);
    if (key == nullptr) return UnknownKey(word.key, NamesIn(keys));
    if (key->apply != nullptr) RETURN_IF_REFUSED(Explain(key->apply(word.value, target), word));
  }
  return {};
}

template <typename T, size_t N>
Status ApplyLine(const Line& line, const Key<T> (&keys)[N], T& target) {
  ASSIGN_OR_RETURN(const std::vector<Word> words, line.Words());
  return ApplyWords(words, keys, target);
}

}  // namespace sluice::conf
