#include "noded/shepherd/poller.h"

#include <algorithm>
#include <cstdint>

namespace sluice::node {

void Poller::Add(int fd, int events, std::function<void()> on_ready) {
  if (fd < 0) return;
  watched_.push_back({fd, static_cast<int16_t>(events)});
  handlers_.push_back(std::move(on_ready));
}

void Poller::Wait(Span patience) {
  patience = std::max(patience, Span::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(patience);
  const timespec timeout{seconds.count(), std::chrono::nanoseconds(patience - seconds).count()};
  if (ppoll(watched_.data(), watched_.size(), &timeout, nullptr) <= 0) return;
  for (size_t i = 0; i < watched_.size(); ++i) {
    if (watched_[i].revents != 0) handlers_[i]();
  }
}

}  // namespace sluice::node
