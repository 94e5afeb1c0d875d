#pragma once

#include <poll.h>

#include "common/http2/exchange.h"
#include "noded/event_loop.h"

namespace sluice::bench {

// A connection to the controller that has one call at a time, and needs no thread.
class Line {
 public:
  // `on_end` is posted when a call has ended or the connection has broken.
  Line(node::EventLoop& loop, Fd socket, std::function<void(Status)> on_end)
      : loop_(loop), socket_(std::move(socket)), on_end_(std::move(on_end)) {
    loop_.Watch(socket_.get(), [this] { Hear(); });
  }
  Line(const Line&) = delete;
  ~Line() { loop_.Unwatch(socket_.get()); }

  // `exchange` has the first message.
  void Call(const http2::Head& head, http2::Exchange exchange) {
    exchange_ = std::move(exchange);
    INVARIANT(http2::Begin(session_.get(), head, exchange_).ok());
    is_calling_ = true;
    Flush();
  }

  // For a call that stays open. It goes out with the next Flush, as does what a sink writes.
  void Write(std::string_view message) {
    http2::AppendMessage(message, exchange_.outgoing);
    nghttp2_session_resume_data(session_.get(), exchange_.stream);
  }

  void Flush() {
    for (std::string unsent;
         http2::Send(session_.get(), socket_.get(), unsent) && !unsent.empty();) {
      pollfd room{socket_.get(), POLLOUT};
      poll(&room, 1, -1);
    }
  }

 private:
  void Hear() {
    const bool is_broken = !http2::Receive(session_.get(), socket_.get());
    is_broken ? loop_.Unwatch(socket_.get()) : Flush();
    if ((is_broken || exchange_.closed) && std::exchange(is_calling_, false))
      loop_.Post([on_end = on_end_, outcome = http2::ResultOf(exchange_)] { on_end(outcome); });
  }

  node::EventLoop& loop_;
  const Fd socket_;
  const std::function<void(Status)> on_end_;
  http2::Exchange exchange_;
  const http2::Session session_ = http2::NewClientSession();
  bool is_calling_ = false;
};

}  // namespace sluice::bench
