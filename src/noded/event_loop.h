// The thread on which all of the daemon's state lives.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "common/base/file.h"

namespace sluice::node {

class EventLoop {
 public:
  using Task = std::function<void()>;

  EventLoop();

  // Runs `on_readable` whenever `fd` is readable or has ended, until Unwatch.
  void Watch(int fd, Task on_readable);
  void Unwatch(int fd);

  void After(std::chrono::milliseconds delay, Task task);

  // The only member that other threads may call. Tasks run in the order posted.
  void Post(Task task);

  void Run();
  void Stop() { stopped_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  void RunPosted();
  // Returns the milliseconds until the next one, or -1.
  int RunTimers();

  const Fd epoll_;
  const Fd bell_;
  std::unordered_map<int, Task> watchers_;
  std::multimap<Clock::time_point, Task> timers_;
  bool stopped_ = false;

  std::mutex mutex_;
  std::vector<Task> posted_;
};

}  // namespace sluice::node
