#include "common/base/result.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace sluice {

Refusal::Refusal(Error error) : Refusal(error, std::string(Describe(error).message)) {}

Refusal::Refusal(Error error, std::string message) : error_(error), message_(std::move(message)) {}

Refusal Refusal::Cause(std::string line) && {
  causes_.push_back(std::move(line));
  return std::move(*this);
}

Refusal Refusal::WithHint(std::string hint) && {
  hints_.push_back(std::move(hint));
  return std::move(*this);
}

Refusal Refusal::At(std::string_view place) && {
  message_ = fmt::format("{}: {}", place, message_);
  return std::move(*this);
}

std::string Refusal::ToString() const {
  std::string text = message_;
  for (const std::string& cause : causes_) text += "; " + cause;
  for (const std::string& hint : hints_) text += "; " + hint;
  return text;
}

Refusal SystemFailure(std::string_view what) {
  const int error = errno;
  return Failure("{}: {}", what, std::generic_category().message(error));
}

void InvariantBroken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "{}:{}: broken invariant: {}\n", file, line, condition);
  std::abort();
}

}  // namespace sluice
