// What a command with one poll loop can wait for besides sockets: signals, and other threads.
#pragma once

#include <poll.h>

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <span>
#include <vector>

#include "common/base/file.h"

namespace sluice::cli {

using Instant = std::chrono::steady_clock::time_point;
inline constexpr Instant kNever = Instant::max();
inline Instant Now() { return std::chrono::steady_clock::now(); }

// poll(2) with a deadline. An entry with a negative descriptor is passed over.
void PollUntil(std::span<pollfd> entries, Instant deadline);
void AwaitReadable(std::initializer_list<int> fds, Instant deadline = kNever);

// Turns signals into something to read. It has to be made before any thread, and the signals stay
// blocked after it. SIGHUP is left alone if it is ignored, as under nohup.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> signals);

  int fd() const { return fd_.get(); }
  // Those that have come, if any.
  std::vector<int> Take();

 private:
  Fd fd_;
};

// While it lives, the signals that ask a command to end do so at once, as they would without a
// SignalQueue. For work that may block and cannot poll.
class Interruptible {
 public:
  Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  sigset_t before_{};
};

// Readable from when one thread rings it until another resets it.
class Bell {
 public:
  Bell();

  int fd() const { return fd_.get(); }
  void Ring();
  void Reset();

 private:
  Fd fd_;
};

}  // namespace sluice::cli
