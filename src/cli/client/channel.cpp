#include "cli/client/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "common/http2/exchange.h"
#include "common/tls/relay.h"

namespace sluice::cli {
namespace {

// After the first a ping goes out, and after the second another controller will have taken over.
constexpr Patience kQuiet{1500};
constexpr Patience kTimeToAnswerPing{3500};

using Clock = std::chrono::steady_clock;
using http2::ConnectionLost;
using http2::Exchange;

bool AwaitSocket(int socket, short events, std::optional<Patience> patience) {
  pollfd entry{.fd = socket, .events = events};
  const int timeout =
      patience ? static_cast<int>(std::clamp<int64_t>(patience->count(), 0, INT32_MAX)) : -1;
  int ready = 0;
  while ((ready = poll(&entry, 1, timeout)) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

// On failure, errno says why.
Fd Dial(const addrinfo& address, Patience patience) {
  Fd socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket.valid()) return socket;
  int error = connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    socklen_t size = sizeof error;
    error = ETIMEDOUT;
    if (AwaitSocket(socket.get(), POLLOUT, patience)) {
      getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
  }
  if (error != 0) socket.Reset();
  errno = error;
  return socket;
}

void SetOption(const Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

}  // namespace

void Channel::SessionDeleter::operator()(nghttp2_session* session) const {
  nghttp2_session_del(session);
}

Channel::Channel(Fd socket, std::string authority)
    : socket_(std::move(socket)),
      authority_(std::move(authority)),
      session_(http2::NewClientSession().release()) {
  SetOption(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
}

Result<Channel> Channel::Connect(const std::string& host, const Settings& settings,
                                 Patience patience) {
  const uint16_t port = settings.slurmctld_port;
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    return Refusal(Error::kUnreachable).Hint("{}: {}", host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(found, freeaddrinfo);
  std::string authority = fmt::format("{}:{}", host, port);
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Fd socket = Dial(*address, patience);
    if (!socket.valid()) continue;
    if (const std::optional<tls::Trust> trust = tls::TrustOf(settings)) {
      ASSIGN_OR_RETURN(socket, tls::Secure(*trust, std::move(socket), host, patience));
    }
    return Channel(std::move(socket), std::move(authority));
  }
  const Refusal cause = SystemFailure(authority);
  return Refusal(Error::kUnreachable).Hint("{}", cause.message());
}

Status Channel::KeepInTouch(Patience patience) {
  Exchange exchange;
  nghttp2_session_set_user_data(session_.get(), &exchange);
  if (!Send(patience).ok() || !Await(patience).ok())
    return Refusal(Error::kUnreachable).Hint("{} does not answer", authority_);
  keeps_in_touch_ = true;
  const Status received = Receive();
  return exchange.farewell.empty() ? received : ResultOf(exchange);
}

Status Channel::Call(const Request& request, const MessageSink& sink) {
  if (!request.patience) {
    // Nothing else would end the wait if the server's host lost power.
    SetOption(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
    SetOption(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    SetOption(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  }
  Exchange exchange{.sink = sink};
  http2::AppendMessage(request.message, exchange.outgoing);
  RETURN_IF_REFUSED(http2::Begin(
      session_.get(), {authority_, request.method, request.credential, request.token}, exchange));
  while (!exchange.closed) {
    RETURN_IF_REFUSED(Send(request.patience));
    // A server may refuse a request, and stop reading it, before all of it has gone out.
    if (exchange.closed) break;
    std::optional<Patience> left = request.patience;
    if (left) *left -= std::chrono::floor<Patience>(Clock::now() - exchange.heard);
    RETURN_IF_REFUSED(Await(left));
    RETURN_IF_REFUSED(Receive());
  }
  return ResultOf(exchange);
}

Status Channel::Send(std::optional<Patience> patience) {
  // If this fails, the answer may have arrived just before the server hung up; reading tells.
  for (std::string unsent; http2::Send(session_.get(), socket_.get(), unsent) && !unsent.empty();) {
    if (!AwaitSocket(socket_.get(), POLLOUT,
                     keeps_in_touch_ ? kQuiet + kTimeToAnswerPing : patience)) {
      return Refusal(Error::kTimedOut);
    }
  }
  return {};
}

Status Channel::Await(std::optional<Patience> patience) {
  if (!keeps_in_touch_ || (patience && *patience < kQuiet))
    return AwaitSocket(socket_.get(), POLLIN, patience) ? Status() : Refusal(Error::kTimedOut);
  if (AwaitSocket(socket_.get(), POLLIN, kQuiet)) return {};
  nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
  RETURN_IF_REFUSED(Send(patience));
  return AwaitSocket(socket_.get(), POLLIN, kTimeToAnswerPing) ? Status() : ConnectionLost();
}

Status Channel::Receive() {
  return http2::Receive(session_.get(), socket_.get()) ? Status() : ConnectionLost();
}

}  // namespace sluice::cli
