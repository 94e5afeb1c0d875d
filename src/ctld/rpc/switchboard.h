// What the connections of one server share: the thread that watches them, and a memory budget.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "common/base/file.h"
#include "ctld/rpc/transport.h"

namespace sluice::rpc {

class Switchboard {
 public:
  using Task = std::function<void()>;

  // While one lasts, what its thread posts runs on that thread, when it ends.
  class Shift {
   public:
    explicit Shift(const Switchboard& board);
    Shift(const Shift&) = delete;
    ~Shift();

   private:
    friend Switchboard;
    const Switchboard& board_;
    std::vector<Task> tasks_;
  };

  Switchboard(size_t max_message_size, std::function<void(CallPtr)> serve);

  // Never runs the task within the call, so its caller may hold locks. Dropped after Close.
  void Post(Task task);
  // When the bell rings.
  void RunPosted();
  void Close();

  // Whether a call may hold `more` bytes that nobody has read, beside the `held` that it has.
  bool Reserve(size_t held, size_t more);
  void Release(size_t bytes) { reserved_ -= bytes; }

  const size_t max_message_size;
  const std::function<void(CallPtr)> serve;
  const Fd epoll;
  const Fd bell;

 private:
  std::atomic<size_t> reserved_ = 0;
  std::mutex mutex_;
  std::vector<Task> posted_;
  bool is_closed_ = false;
};

}  // namespace sluice::rpc
