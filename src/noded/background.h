// Work that is slow or can hang, such as reading all of /proc, away from the loop.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "noded/event_loop.h"

namespace sluice::node {

class Background {
 public:
  explicit Background(EventLoop& loop) { mailbox_->loop = &loop; }
  ~Background();

  // `work` gets a thread of its own and may outlive the daemon's objects, so it must own all that
  // it uses. What it returns is run on the loop.
  void Run(std::function<EventLoop::Task()> work);

  size_t running() const { return running_; }

 private:
  struct Mailbox {
    std::mutex mutex;
    EventLoop* loop;
  };

  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  size_t running_ = 0;
};

}  // namespace sluice::node
