#include "noded/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <utility>

namespace sluice::node {

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  Watch(bell_.get(), [this] { RunPosted(); });
}

void EventLoop::Watch(int fd, Task on_readable) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  INVARIANT(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0);
  watchers_[fd] = std::move(on_readable);
}

void EventLoop::Unwatch(int fd) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  watchers_.erase(fd);
}

void EventLoop::After(std::chrono::milliseconds delay, Task task) {
  timers_.emplace(Clock::now() + delay, std::move(task));
}

void EventLoop::Post(Task task) {
  std::unique_lock lock(mutex_);
  const bool first = posted_.empty();
  posted_.push_back(std::move(task));
  lock.unlock();
  if (first) eventfd_write(bell_.get(), 1);
}

void EventLoop::Run() {
  for (stopped_ = false;;) {
    const int timeout = RunTimers();
    if (stopped_) return;
    // One event at a time, since a task may close the descriptor of the next.
    epoll_event event{};
    if (epoll_wait(epoll_.get(), &event, 1, timeout) != 1) continue;
    // A copy, since it may unwatch itself.
    Task(watchers_.at(event.data.fd))();
  }
}

void EventLoop::RunPosted() {
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  std::unique_lock lock(mutex_);
  const std::vector<Task> tasks = std::exchange(posted_, {});
  lock.unlock();
  for (const Task& task : tasks) task();
}

int EventLoop::RunTimers() {
  while (!timers_.empty()) {
    const auto wait =
        std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first - Clock::now());
    if (wait.count() > 0) return static_cast<int>(wait.count());
    timers_.extract(timers_.begin()).mapped()();
  }
  return -1;
}

}  // namespace sluice::node
