#include "cli/client/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/job/refusal_wire.h"
#include "common/tls/relay.h"

namespace sluice::cli {
namespace {

// A gRPC message is a byte that says "not compressed", its length in four bytes, and its content.
constexpr size_t kPrefixSize = 5;
// So large that the server never waits for us to ask for more.
constexpr int32_t kWindowSize = 1 << 30;
constexpr int kGrpcCancelled = 1;
// After the first a ping goes out, and after the second another controller will have taken over.
constexpr Patience kQuiet{1500};
constexpr Patience kTimeToAnswerPing{3500};

using Clock = std::chrono::steady_clock;

// What nghttp2's callbacks share during one call.
struct Exchange {
  const MessageSink& sink;
  std::string outgoing;
  size_t sent = 0;
  std::string incoming;
  std::optional<int> grpc_status;
  std::string grpc_message;
  std::string status_details;
  // Why the server has turned the connection away.
  std::string farewell;
  // Of the server's last word other than a ping's answer.
  Clock::time_point heard = Clock::now();
  bool garbled = false;
  bool closed = false;
};

Exchange& ExchangeOf(void* user_data) { return *static_cast<Exchange*>(user_data); }

std::string_view View(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// gRPC leaves out the padding, and nothing but the alphabet carries bits.
std::string DecodeBase64(std::string_view text) {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text) {
    const size_t value = kAlphabet.find(c);
    if (value == std::string_view::npos) continue;
    bits = bits << 6 | static_cast<uint32_t>(value);
    if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

ssize_t OnReadRequest(nghttp2_session*, int32_t, uint8_t* buffer, size_t room, uint32_t* flags,
                      nghttp2_data_source*, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  const size_t count = exchange.outgoing.copy(reinterpret_cast<char*>(buffer), room, exchange.sent);
  exchange.sent += count;
  if (exchange.sent == exchange.outgoing.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(count);
}

int OnHeader(nghttp2_session*, const nghttp2_frame*, const uint8_t* name_bytes, size_t name_size,
             const uint8_t* value_bytes, size_t value_size, uint8_t, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  const std::string_view name = View(name_bytes, name_size);
  const std::string_view value = View(value_bytes, value_size);
  if (name == "grpc-status") exchange.grpc_status = ParseNumber<int>(value);
  if (name == "grpc-message") exchange.grpc_message = value;
  if (name == "grpc-status-details-bin") exchange.status_details = DecodeBase64(value);
  return 0;
}

int OnData(nghttp2_session* session, uint8_t, int32_t stream, const uint8_t* bytes, size_t size,
           void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  if (exchange.garbled) return 0;
  std::string_view rest = exchange.incoming.append(View(bytes, size));
  while (rest.size() >= kPrefixSize && !exchange.garbled) {
    uint32_t length = 0;
    std::memcpy(&length, &rest[1], sizeof length);
    length = ntohl(length);
    if (rest.size() - kPrefixSize < length) break;
    exchange.garbled = rest.front() != 0 || !exchange.sink(rest.substr(kPrefixSize, length));
    rest.remove_prefix(kPrefixSize + length);
  }
  exchange.incoming.erase(0, exchange.incoming.size() - rest.size());
  if (exchange.garbled)
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
  return 0;
}

int OnFrame(nghttp2_session*, const nghttp2_frame* frame, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  if (frame->hd.type != NGHTTP2_PING) exchange.heard = Clock::now();
  if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code == NGHTTP2_REFUSED_STREAM)
    exchange.farewell = View(frame->goaway.opaque_data, frame->goaway.opaque_data_len);
  return 0;
}

int OnStreamClose(nghttp2_session*, int32_t, uint32_t, void* user_data) {
  ExchangeOf(user_data).closed = true;
  return 0;
}

nghttp2_session* NewSession() {
  nghttp2_session_callbacks* callbacks = nullptr;
  INVARIANT(nghttp2_session_callbacks_new(&callbacks) == 0);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClose);
  nghttp2_session* session = nullptr;
  INVARIANT(nghttp2_session_client_new(&session, callbacks, nullptr) == 0);
  nghttp2_session_callbacks_del(callbacks);

  const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowSize}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindowSize);
  return session;
}

nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NO_INDEX};
}

std::string Framed(std::string_view message) {
  std::string framed(kPrefixSize, '\0');
  const uint32_t length = htonl(static_cast<uint32_t>(message.size()));
  std::memcpy(&framed[1], &length, sizeof length);
  return framed.append(message);
}

Refusal ConnectionLost() {
  return Refusal(Error::kUnreachable).Hint("the connection broke before the controller answered");
}

Refusal TurnedAway(const Exchange& exchange) {
  return Failure("The controller turned the connection away: {}", exchange.farewell);
}

Status ResultOf(const Exchange& exchange) {
  if (!exchange.farewell.empty()) return TurnedAway(exchange);
  if (exchange.garbled) return Failure("The controller's reply cannot be read");
  const int code = exchange.grpc_status.value_or(kGrpcCancelled);
  if (code == static_cast<int>(RpcCode::kOk) && exchange.incoming.empty()) return {};
  if (auto refusal = FromStatusDetails(exchange.status_details)) return *std::move(refusal);
  if (code <= kGrpcCancelled || code == static_cast<int>(RpcCode::kUnavailable)) {
    return ConnectionLost();
  }
  if (code == static_cast<int>(RpcCode::kUnimplemented)) {
    return Refusal(Error::kNotSupported).Hint("the controller may be older than this command");
  }
  return Failure("The call failed with gRPC status {}: {}", code, exchange.grpc_message);
}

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
    : socket_(std::move(socket)), authority_(std::move(authority)), session_(NewSession()) {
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
  const MessageSink nothing;
  Exchange exchange{.sink = nothing};
  nghttp2_session_set_user_data(session_.get(), &exchange);
  if (!Send(patience).ok() || !Await(patience).ok())
    return Refusal(Error::kUnreachable).Hint("{} does not answer", authority_);
  keeps_in_touch_ = true;
  const Status received = Receive();
  return exchange.farewell.empty() ? received : TurnedAway(exchange);
}

Status Channel::Call(const Request& request, const MessageSink& sink) {
  if (!request.patience) {
    // Nothing else would end the wait if the server's host lost power.
    SetOption(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
    SetOption(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 60);
    SetOption(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  }
  Exchange exchange{.sink = sink, .outgoing = Framed(request.message)};
  nghttp2_session_set_user_data(session_.get(), &exchange);
  const std::string bearer = fmt::format("Bearer {}", request.token);
  const nghttp2_nv headers[] = {
      Header(":method", "POST"),
      Header(":scheme", "http"),
      Header(":path", request.method),
      Header(":authority", authority_),
      Header("te", "trailers"),
      Header("content-type", "application/grpc"),
      request.token.empty() ? Header(kCredentialHeader, request.credential)
                            : Header("authorization", bearer),
  };
  const nghttp2_data_provider body{.read_callback = OnReadRequest};
  if (nghttp2_submit_request(session_.get(), nullptr, headers, std::size(headers), &body, nullptr) <
      0) {
    return ConnectionLost();
  }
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
  // Gathered, so that a whole call is usually one packet.
  std::string frames;
  const uint8_t* frame = nullptr;
  for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_.get(), &frame)) != 0;) {
    if (size < 0) return ConnectionLost();
    frames += View(frame, static_cast<size_t>(size));
  }
  for (std::string_view rest = frames; !rest.empty();) {
    const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      rest.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EAGAIN && errno != EINTR) {
      // The answer may have arrived just before the server hung up; reading tells.
      break;
    } else if (!AwaitSocket(socket_.get(), POLLOUT,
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
  std::array<uint8_t, 1 << 16> buffer;
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (count <= 0 ||
      nghttp2_session_mem_recv(session_.get(), buffer.data(), static_cast<size_t>(count)) < 0) {
    return ConnectionLost();
  }
  return {};
}

}  // namespace sluice::cli
