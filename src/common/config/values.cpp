#include "common/config/values.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "common/notation/size.h"
#include "common/notation/time.h"

namespace sluice::conf {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

template <typename T>
Status Store(std::optional<T> parsed, T& value, std::string_view expected) {
  if (!parsed) return Expected(expected);
  value = *parsed;
  return {};
}

}  // namespace

Refusal Expected(std::string_view what) { return Invalid("expected {}", what); }

Status Explain(Status status, const Word& word) {
  if (status.ok()) return {};
  return std::move(status).refusal().At(fmt::format("{}={}", word.key, word.value));
}

bool IsUnlimited(std::string_view text) {
  return text == "-1" || EqualsIgnoringCase(text, "UNLIMITED") ||
         EqualsIgnoringCase(text, "INFINITE");
}

Status Parse(std::string_view text, std::string& value) {
  value = text;
  return {};
}

Status Parse(std::string_view text, Parameters& value) {
  value = Parameters(text);
  return {};
}

Status Parse(std::string_view text, bool& value) {
  static constexpr Choice<bool> kAnswers[] = {{"YES", true},    {"NO", false},  {"true", true},
                                              {"false", false}, {"1", true},    {"0", false},
                                              {"up", true},     {"down", false}};
  return Choose(text, kAnswers, value).ok() ? Status() : Expected("YES or NO");
}

Status Parse(std::string_view text, Duration& value) {
  uint32_t seconds = 0;
  if (!ParseLimit(text, seconds).ok()) return Expected("a number of seconds");
  value = Duration{seconds};
  return {};
}

Status ParseLimit(std::string_view text, uint32_t& value) {
  return Store(IsUnlimited(text) ? kUnlimited : ParseNumber<uint32_t>(text), value,
               "a whole number or UNLIMITED");
}

Status ParseTimeLimit(std::string_view text, uint32_t& value) {
  return Store(ParseMinutes(text), value, "a time such as 90, 1:30:00 or 2-12");
}

Status ParseMebibytes(std::string_view text, Mebibytes& value) {
  return Store(IsUnlimited(text) ? 0 : ParseMemory(text), value, "a number of megabytes");
}

Refusal UnknownKey(std::string_view key, std::span<const std::string_view> known) {
  const std::string wanted = ToLower(key.substr(0, 32));
  std::string_view nearest;
  size_t least = SIZE_MAX;
  for (const std::string_view name : known) {
    const auto [shorter, longer] = std::minmax({wanted.size(), name.size()});
    if (longer - shorter >= least) continue;
    if (const size_t distance = EditDistance(wanted, ToLower(name)); distance < least)
      std::tie(least, nearest) = std::pair(distance, name);
  }
  return Invalid("unknown key \"{}\"", key).Hint("the nearest known key is {}", nearest);
}

}  // namespace sluice::conf
