// A process's variables, each "NAME=value", in their order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::node {

class Environment {
 public:
  template <typename Range>
  explicit Environment(const Range& entries) : entries_(entries.begin(), entries.end()) {}

  // Valid until the next change.
  std::optional<std::string_view> Get(std::string_view name) const;

  // Replaces any variable of the same name.
  void Put(std::string entry);

  template <typename Range>
  void PutAll(const Range& entries) {
    for (const std::string& entry : entries) Put(entry);
  }

  void Unset(std::string_view name);

  const std::vector<std::string>& entries() const { return entries_; }

 private:
  std::vector<std::string> entries_;
};

}  // namespace sluice::node
