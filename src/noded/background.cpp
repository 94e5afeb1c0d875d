#include "noded/background.h"

#include <thread>

namespace sluice::node {

Background::~Background() {
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->loop = nullptr;
}

void Background::Run(std::function<EventLoop::Task()> work) {
  ++running_;
  std::thread([this, mailbox = mailbox_, work = std::move(work)] {
    EventLoop::Task then = work();
    const std::lock_guard lock(mailbox->mutex);
    if (mailbox->loop == nullptr) return;
    mailbox->loop->Post([this, then = std::move(then)] {
      --running_;
      if (then) then();
    });
  }).detach();
}

}  // namespace sluice::node
