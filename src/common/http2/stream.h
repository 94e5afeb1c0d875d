// A gRPC call in both directions, on a connection of its own.
#pragma once

#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/http2/exchange.h"

namespace sluice::http2 {

// One thread reads, and any may write or cancel.
class Stream {
 public:
  // The socket is connected.
  Stream(Fd socket, const Head& head);

  // Does not block. What the socket does not take at once goes out during a Read.
  void Write(std::string_view message);

  // Nothing once the call has ended, or if no message comes within `patience`.
  std::optional<std::string> Read(std::chrono::milliseconds patience);

  void Cancel();

  // After a Read has given nothing: how the call ended, or Error::kTimedOut if it has not.
  Status Outcome();

 private:
  // These require the lock.
  void Flush();
  bool IsOver() const { return is_broken_ || exchange_.closed; }

  const Fd socket_;
  // Tells the reader that there is something to send.
  const Fd bell_;
  std::mutex mutex_;
  Exchange exchange_;
  const Session session_ = NewClientSession();
  std::string unsent_;
  std::deque<std::string> arrived_;
  bool is_broken_ = false;
};

}  // namespace sluice::http2
