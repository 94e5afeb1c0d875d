#include "ctld/sched/queue.h"

#include <utility>

namespace sluice::sched {

Entry* Queue::Find(const Rank& rank) {
  if (const auto arrival = arrivals_.find(rank); arrival != arrivals_.end())
    return &arrival->second;
  const auto found = std::ranges::lower_bound(entries_, rank, {}, &Entry::rank);
  return found != entries_.end() && found->rank == rank && !found->gone ? &*found : nullptr;
}

void Queue::Remove(const Rank& rank) {
  if (arrivals_.erase(rank) > 0) return;
  if (Entry* entry = Find(rank)) {
    entry->gone = true;
    ++gone_;
  }
}

bool Queue::AppendArrivals() {
  if (arrivals_.empty()) return true;
  if (!entries_.empty() && arrivals_.begin()->first <= entries_.back().rank) return false;
  for (const auto& [rank, entry] : arrivals_) entries_.push_back(entry);
  arrivals_.clear();
  return true;
}

void Queue::Reorder() {
  // A pass steps over what is gone, which costs less than moving a long queue for each job's end.
  left_behind_ = gone_ <= entries_.size() / 64 && AppendArrivals() ? gone_ : 0;
  if (left_behind_ > 0) return;
  if (std::exchange(gone_, 0) > 0)
    std::erase_if(entries_, [](const Entry& entry) { return entry.gone; });
  if (AppendArrivals()) return;
  const auto settled = static_cast<ptrdiff_t>(entries_.size());
  for (const auto& [rank, entry] : arrivals_) entries_.push_back(entry);
  arrivals_.clear();
  std::ranges::inplace_merge(entries_, entries_.begin() + settled, {}, &Entry::rank);
}

}  // namespace sluice::sched
