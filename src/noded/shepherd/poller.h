// One turn of a loop. Everything says anew what it waits for, so back pressure is only a matter of
// not adding a descriptor.
#pragma once

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <vector>

namespace sluice::node {

using Clock = std::chrono::steady_clock;
using Span = Clock::duration;

inline constexpr Span kForever = std::chrono::years{100};

inline Span OrForever(uint32_t seconds) {
  return seconds == 0 ? kForever : std::chrono::seconds{seconds};
}

// Turns a loop until a condition holds, and says whether it did within the time.
using Waiter = std::function<bool(const std::function<bool()>&, Span)>;

class Poller {
 public:
  // Does nothing for a descriptor that is not open.
  void Add(int fd, int events, std::function<void()> on_ready);

  // Calls those that are ready, in the order added. One may have closed the descriptor of the next.
  void Wait(Span patience);

 private:
  std::vector<pollfd> watched_;
  std::vector<std::function<void()>> handlers_;
};

}  // namespace sluice::node
