#include "common/notation/index_set.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

using Range = IndexSet::Range;

// Requires that `ranges` are sorted by their first members.
void JoinTouching(std::vector<Range>& ranges) {
  size_t kept = 0;
  for (const Range range : ranges) {
    if (kept > 0 && range.first <= uint64_t{ranges[kept - 1].last} + 1) {
      ranges[kept - 1].last = std::max(ranges[kept - 1].last, range.last);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

void Normalize(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::first);
  JoinTouching(ranges);
}

// The first range that does not end before `index`.
template <typename Ranges>
auto RangeReaching(Ranges& ranges, uint32_t index) {
  return std::ranges::lower_bound(ranges, index, {}, &Range::last);
}

}  // namespace

std::optional<IndexSet> IndexSet::Parse(std::string_view text, uint32_t max) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  IndexSet set;
  if (text.empty()) return set;
  size_t compact_at = 1024;
  for (const std::string_view item : Split(text, ',')) {
    const auto [span, stride] = SplitOnce(item, ':');
    const auto [low, high] = SplitOnce(span, '-');
    const auto first = ParseNumber<uint32_t>(low);
    const auto last = high ? ParseNumber<uint32_t>(*high) : first;
    const auto step = stride ? ParseNumber<uint32_t>(*stride) : 1;
    if (!first || !last || !step || *first > *last || *last > max || *step == 0) {
      return std::nullopt;
    }
    if (stride && !high) return std::nullopt;
    if (*step == 1) {
      set.ranges_.push_back({*first, *last});
      continue;
    }
    for (uint64_t index = *first; index <= *last; index += *step) {
      set.ranges_.push_back({static_cast<uint32_t>(index), static_cast<uint32_t>(index)});
    }
    // Repeating a stepped range must not use up memory.
    if (set.ranges_.size() > compact_at) {
      Normalize(set.ranges_);
      compact_at = std::max(compact_at, 2 * set.ranges_.size());
    }
  }
  Normalize(set.ranges_);
  return set;
}

void IndexSet::Add(uint32_t index) {
  const auto next = RangeReaching(ranges_, index);
  if (next != ranges_.end() && next->first <= index) return;
  const bool joins_previous = next != ranges_.begin() && std::prev(next)->last + 1 == index;
  const bool joins_next = next != ranges_.end() && next->first - 1 == index;
  if (joins_previous && joins_next) {
    std::prev(next)->last = next->last;
    ranges_.erase(next);
  } else if (joins_previous) {
    std::prev(next)->last = index;
  } else if (joins_next) {
    next->first = index;
  } else {
    ranges_.insert(next, {index, index});
  }
}

void IndexSet::Add(const IndexSet& other) {
  if (&other == this) return;
  const auto middle = ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  std::ranges::inplace_merge(ranges_, middle, {}, &Range::first);
  JoinTouching(ranges_);
}

void IndexSet::Remove(uint32_t index) {
  const auto range = RangeReaching(ranges_, index);
  if (range == ranges_.end() || range->first > index) return;
  if (range->first == range->last) {
    ranges_.erase(range);
  } else if (range->first == index) {
    ++range->first;
  } else if (range->last == index) {
    --range->last;
  } else {
    const Range before{range->first, index - 1};
    range->first = index + 1;
    ranges_.insert(range, before);
  }
}

void IndexSet::Remove(const IndexSet& other) {
  std::vector<Range> kept;
  for (const Range range : ranges_) {
    uint64_t from = range.first;
    for (auto cut = RangeReaching(other.ranges_, range.first);
         cut != other.ranges_.end() && cut->first <= range.last; ++cut) {
      if (cut->first > from) kept.push_back({static_cast<uint32_t>(from), cut->first - 1});
      from = uint64_t{cut->last} + 1;
    }
    if (from <= range.last) kept.push_back({static_cast<uint32_t>(from), range.last});
  }
  ranges_ = std::move(kept);
}

IndexSet IndexSet::Intersection(const IndexSet& other) const {
  IndexSet both;
  for (const Range range : ranges_) {
    for (auto match = RangeReaching(other.ranges_, range.first);
         match != other.ranges_.end() && match->first <= range.last; ++match) {
      both.ranges_.push_back(
          {std::max(range.first, match->first), std::min(range.last, match->last)});
    }
  }
  return both;
}

bool IndexSet::Contains(uint32_t index) const {
  const auto range = RangeReaching(ranges_, index);
  return range != ranges_.end() && range->first <= index;
}

size_t IndexSet::size() const {
  size_t count = 0;
  for (const Range range : ranges_) count += size_t{range.last} - range.first + 1;
  return count;
}

std::vector<uint32_t> IndexSet::ToVector() const {
  std::vector<uint32_t> members;
  members.reserve(size());
  for (const Range range : ranges_) {
    for (uint64_t index = range.first; index <= range.last; ++index) {
      members.push_back(static_cast<uint32_t>(index));
    }
  }
  return members;
}

std::string IndexSet::ToString() const {
  std::string text;
  for (const Range range : ranges_) {
    if (!text.empty()) text += ',';
    text += std::to_string(range.first);
    if (range.last != range.first) text += '-' + std::to_string(range.last);
  }
  return text;
}

}  // namespace sluice
