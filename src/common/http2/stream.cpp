#include "common/http2/stream.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>

namespace sluice::http2 {

Stream::Stream(Fd socket, const Head& head)
    : socket_(std::move(socket)), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  exchange_.stays_open = true;
  exchange_.sink = [this](std::string_view message) {
    arrived_.emplace_back(message);
    return true;
  };
  is_broken_ = !bell_.valid() || !Begin(session_.get(), head, exchange_).ok();
}

void Stream::Write(std::string_view message) {
  const std::lock_guard lock(mutex_);
  if (IsOver()) return;
  AppendMessage(message, exchange_.outgoing);
  nghttp2_session_resume_data(session_.get(), exchange_.stream);
  if (!unsent_.empty()) return;
  Flush();
  if (!unsent_.empty()) eventfd_write(bell_.get(), 1);
}

void Stream::Flush() {
  if (Send(session_.get(), socket_.get(), unsent_)) return;
  // The server's last words may yet be there to read.
  unsent_.clear();
  shutdown(socket_.get(), SHUT_RDWR);
}

std::optional<std::string> Stream::Read(std::chrono::milliseconds patience) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point give_up = Clock::now() + patience;
  std::unique_lock lock(mutex_);
  while (arrived_.empty()) {
    if (IsOver()) return std::nullopt;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(give_up - Clock::now());
    const auto wanted = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT);
    pollfd watched[] = {{socket_.get(), wanted}, {bell_.get(), POLLIN}};
    lock.unlock();
    const int ready = poll(watched, std::size(watched),
                           static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX)));
    if (ready == 0 && left.count() <= INT32_MAX) return std::nullopt;
    if (eventfd_t rings = 0; watched[1].revents != 0) eventfd_read(bell_.get(), &rings);
    lock.lock();
    is_broken_ = !Receive(session_.get(), socket_.get());
    if (!is_broken_) Flush();
  }
  std::string message = std::move(arrived_.front());
  arrived_.pop_front();
  return message;
}

void Stream::Cancel() { shutdown(socket_.get(), SHUT_RDWR); }

Status Stream::Outcome() {
  const std::lock_guard lock(mutex_);
  return IsOver() ? ResultOf(exchange_) : Refusal(Error::kTimedOut);
}

}  // namespace sluice::http2
