// Failure as a value. Sluice's own code throws no exceptions.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/base/error.h"

namespace sluice {

// Why something was not done: Slurm's message for scripts, and hints for people.
class Refusal {
 public:
  explicit Refusal(Error error);
  Refusal(Error error, std::string message);

  // A line that Slurm prints ahead of the message, such as which resource is short.
  Refusal Cause(std::string line) &&;

  template <typename... Args>
  Refusal Hint(fmt::format_string<Args...> format, Args&&... args) && {
    return std::move(*this).WithHint(fmt::format(format, std::forward<Args>(args)...));
  }

  // Puts "PLACE: " in front of the message.
  Refusal At(std::string_view place) &&;

  Error error() const { return error_; }
  const std::string& message() const { return message_; }
  const std::vector<std::string>& causes() const { return causes_; }
  const std::vector<std::string>& hints() const { return hints_; }

  // Message, causes and hints on one line, for a log.
  std::string ToString() const;

 private:
  Refusal WithHint(std::string hint) &&;

  Error error_;
  std::string message_;
  std::vector<std::string> causes_;
  std::vector<std::string> hints_;
};

// A failure that Slurm has no message for.
template <typename... Args>
Refusal Failure(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::kInternal, fmt::format(format, std::forward<Args>(args)...)};
}

// "WHAT: " followed by the text of errno.
Refusal SystemFailure(std::string_view what);

// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(Refusal refusal) : state_(std::in_place_index<1>, std::move(refusal)) {}
  Result(T&& value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(const T& value) : state_(std::in_place_index<0>, value) {}

  bool ok() const { return state_.index() == 0; }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Refusal& refusal() const& { return std::get<1>(state_); }
  Refusal refusal() && { return std::get<1>(std::move(state_)); }

 private:
  std::variant<T, Refusal> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Refusal refusal) : refusal_(std::move(refusal)) {}

  bool ok() const { return !refusal_; }

  const Refusal& refusal() const& { return refusal_.value(); }
  Refusal refusal() && { return std::move(refusal_).value(); }

 private:
  std::optional<Refusal> refusal_;
};

// Success is `return {};`.
using Status = Result<void>;

[[noreturn]] void InvariantBroken(const char* condition, const char* file, int line);

}  // namespace sluice

#define RETURN_IF_REFUSED(expression)                               \
  do {                                                              \
    if (auto checked_result = (expression); !checked_result.ok()) { \
      return std::move(checked_result).refusal();                   \
    }                                                               \
  } while (false)

#define SLUICE_CONCAT_TOKENS(a, b) a##b
#define SLUICE_CONCAT(a, b) SLUICE_CONCAT_TOKENS(a, b)
#define SLUICE_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return std::move(result).refusal();     \
  target = *std::move(result)

// ASSIGN_OR_RETURN(const auto text, ReadFile(path));
#define ASSIGN_OR_RETURN(target, expression) \
  SLUICE_ASSIGN_OR_RETURN(SLUICE_CONCAT(result_, __COUNTER__), target, expression)

// Checked in production too: a daemon that restarts from its store is safer than one that goes on.
#define INVARIANT(condition) \
  ((condition) ? void() : ::sluice::InvariantBroken(#condition, __FILE__, __LINE__))
