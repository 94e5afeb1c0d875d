#include "cli/steps/events.h"

#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>

namespace sluice::cli {

void PollUntil(std::span<pollfd> entries, Instant deadline) {
  int64_t timeout = -1;
  if (deadline != kNever) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Now());
    timeout = std::clamp<int64_t>(left.count(), 0, INT32_MAX);
  }
  if (poll(entries.data(), entries.size(), static_cast<int>(timeout)) >= 0) return;
  for (pollfd& entry : entries) entry.revents = 0;
}

void AwaitReadable(std::initializer_list<int> fds, Instant deadline) {
  std::vector<pollfd> entries;
  for (const int fd : fds) entries.push_back({.fd = fd, .events = POLLIN});
  PollUntil(entries, deadline);
}

SignalQueue::SignalQueue(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&set, signal);
  }
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  fd_.Reset(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
}

std::vector<int> SignalQueue::Take() {
  std::vector<int> signals;
  for (signalfd_siginfo info{}; read(fd_.get(), &info, sizeof info) > 0;) {
    signals.push_back(static_cast<int>(info.ssi_signo));
  }
  return signals;
}

Interruptible::Interruptible() {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) sigaddset(&set, signal);
  pthread_sigmask(SIG_UNBLOCK, &set, &before_);
}

Interruptible::~Interruptible() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

Bell::Bell() : fd_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

void Bell::Ring() { eventfd_write(fd_.get(), 1); }

void Bell::Reset() {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
}

}  // namespace sluice::cli
