#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace sluice::rpc {

// Many threads put items in, and one takes out all that there are.
template <typename Item>
class Mailbox {
 public:
  // Dropped once the mailbox is closed.
  void Put(Item item) {
    {
      const std::lock_guard lock(mutex_);
      if (closed_) return;
      items_.push_back(std::move(item));
    }
    filled_.notify_one();
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    filled_.notify_one();
  }

  // Waits for an item, but no longer than `patience`. Nothing once it is closed and empty.
  std::optional<std::vector<Item>> Take(std::chrono::nanoseconds patience) {
    std::unique_lock lock(mutex_);
    if (patience.count() > 0) {
      filled_.wait_for(lock, patience, [&] { return closed_ || !items_.empty(); });
    }
    if (closed_ && items_.empty()) return std::nullopt;
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::vector<Item> items_;
  bool closed_ = false;
};

}  // namespace sluice::rpc
