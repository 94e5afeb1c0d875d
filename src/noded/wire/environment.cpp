#include "noded/wire/environment.h"

#include "common/base/strings.h"

namespace sluice::node {
namespace {

bool IsNamed(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

}  // namespace

std::optional<std::string_view> Environment::Get(std::string_view name) const {
  for (const std::string_view entry : entries_) {
    if (IsNamed(entry, name)) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

void Environment::Put(std::string entry) {
  Unset(SplitOnce(entry, '=').first);
  entries_.push_back(std::move(entry));
}

void Environment::Unset(std::string_view name) {
  std::erase_if(entries_, [&](const std::string& entry) { return IsNamed(entry, name); });
}

}  // namespace sluice::node
