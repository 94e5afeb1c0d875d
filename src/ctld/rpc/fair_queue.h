#pragma once

#include <sys/types.h>

#include <deque>
#include <map>

namespace sluice::rpc {

// A line for each user, and the lines take turns.
template <typename Item>
class FairQueue {
 public:
  bool empty() const { return lines_.empty(); }

  size_t LengthOf(uid_t user) const {
    const auto line = lines_.find(user);
    return line == lines_.end() ? 0 : line->second.size();
  }

  void PutLast(uid_t user, Item item) { lines_[user].push_back(std::move(item)); }
  void PutFirst(uid_t user, Item item) { lines_[user].push_front(std::move(item)); }

  // Requires that there is one.
  Item Take() {
    auto line = lines_.upper_bound(last_served_);
    if (line == lines_.end()) line = lines_.begin();
    last_served_ = line->first;
    Item item = std::move(line->second.front());
    line->second.pop_front();
    if (line->second.empty()) lines_.erase(line);
    return item;
  }

 private:
  std::map<uid_t, std::deque<Item>> lines_;
  uid_t last_served_ = 0;
};

}  // namespace sluice::rpc
