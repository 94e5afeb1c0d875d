#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// A set of array indexes, core ids or device numbers. It is kept as ranges, so a million
// consecutive members cost what one does.
class IndexSet {
 public:
  // Both ends are members.
  struct Range {
    uint32_t first;
    uint32_t last;
    bool operator==(const Range&) const = default;
  };

  // "1-10:3,15,20-22", in any order, with or without square brackets; "" is the empty set. Fails
  // on an index above `max`, without having expanded anything.
  static std::optional<IndexSet> Parse(std::string_view text, uint32_t max = 4'000'000);

  void Add(uint32_t index);
  void Add(const IndexSet& other);
  void Remove(uint32_t index);
  void Remove(const IndexSet& other);
  IndexSet Intersection(const IndexSet& other) const;

  bool Contains(uint32_t index) const;
  bool empty() const { return ranges_.empty(); }
  size_t size() const;

  // These two require a set that is not empty.
  uint32_t first() const { return ranges_.front().first; }
  uint32_t last() const { return ranges_.back().last; }

  // Ascending, and never adjacent.
  std::span<const Range> ranges() const { return ranges_; }
  std::vector<uint32_t> ToVector() const;

  // "1,4,7-10".
  std::string ToString() const;

  bool operator==(const IndexSet&) const = default;

 private:
  std::vector<Range> ranges_;
};

}  // namespace sluice
