#include "ctld/rpc/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <vector>

#include "common/base/peer_address.h"
#include "common/daemon/log.h"

namespace sluice::rpc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kTimeToSpeak{10};
constexpr size_t kMaxStrangers = 1024;
constexpr size_t kMaxHead = 16 << 10;
constexpr char kTlsHandshake = 22;

// HTTP/2's empty SETTINGS, and its GOAWAY with REFUSED_STREAM and `why`.
std::string Farewell(std::string_view why) {
  using namespace std::string_view_literals;
  why = why.substr(0, 200);
  return fmt::format("{}{}{}{}", "\0\0\0\4\0\0\0\0\0\0\0"sv, static_cast<char>(8 + why.size()),
                     "\7\0\0\0\0\0\0\0\0\0\0\0\0\7"sv, why);
}

void Set(const Fd& socket, int level, int option, int64_t value) {
  const int number = static_cast<int>(std::min<int64_t>(value, INT32_MAX));
  setsockopt(socket.get(), level, option, &number, sizeof number);
}

Result<Fd> Listen(const std::string& host, const Listener::Port& port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), fmt::to_string(port.number).c_str(), &hints, &found)) {
    return Failure("{}: {}", host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, &freeaddrinfo);
  Fd listener(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Each connection inherits these.
  Set(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  Set(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  Set(listener, IPPROTO_TCP, TCP_NODELAY, 1);
  Set(listener, IPPROTO_TCP, TCP_USER_TIMEOUT, std::chrono::milliseconds(port.patience).count());
  // So that a connection nearly always comes with its first bytes.
  Set(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, 1);
  if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 ||
      listen(listener.get(), INT32_MAX) != 0) {
    return SystemFailure(fmt::format("cannot listen on {} port {}", host, port.number))
        .Hint("another program has SlurmctldPort, or the address is not this host's");
  }
  return listener;
}

}  // namespace

// A connection that has yet to say what it wants.
struct Listener::Stranger {
  Fd socket;
  Clock::time_point deadline = Clock::now() + kTimeToSpeak;
  std::string head;
  bool is_unwrapped = false;
};

Result<std::unique_ptr<Listener>> Listener::Start(Options options) {
  const bool has_ipv6 = Fd(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
  const std::string any = has_ipv6 ? "::" : "0.0.0.0";
  const Port& port = options.port;
  ASSIGN_OR_RETURN(Fd listener, Listen(port.host.empty() ? any : port.host, port));
  Fd stop(eventfd(0, EFD_CLOEXEC));
  if (!stop.valid()) return SystemFailure("eventfd");
  std::unique_ptr<tls::Relay> relay;
  if (port.tls) {
    ASSIGN_OR_RETURN(relay, tls::Relay::Start());
  }
  return std::make_unique<Listener>(std::move(options), std::move(listener), std::move(stop),
                                    std::move(relay));
}

Listener::Listener(Options options, Fd socket, Fd stop, std::unique_ptr<tls::Relay> relay)
    : options_(std::move(options)),
      socket_(std::move(socket)),
      stop_(std::move(stop)),
      relay_(std::move(relay)) {}

Listener::~Listener() { Stop(); }

void Listener::Stop() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

void Listener::TurnAway(const Fd& socket, const Refusal& why) {
  if (Clock::now() >= next_complaint_) {
    log::Warning("turning {} away: {}", PeerAddress(socket.get()), why.message());
    next_complaint_ = Clock::now() + Minutes{1};
  }
  // What is left unread would reset the connection before the peer has seen why.
  char bytes[1 << 16];
  if (recv(socket.get(), bytes, sizeof bytes, 0) > 0 && bytes[0] != 'P') return;
  const std::string frames = Farewell(why.message());
  send(socket.get(), frames.data(), frames.size(), MSG_NOSIGNAL);
}

bool Listener::Unwrap(Stranger& stranger) {
  Result<tls::Ends> ends = tls::EndsFor(stranger.socket);
  if (!ends.ok() || !options_.port.tls) return false;
  Fd outer = std::exchange(stranger.socket, std::move(ends->plain));
  stranger.is_unwrapped = true;
  return relay_->Carry(*options_.port.tls, std::move(outer), std::move(ends->inner), {}).ok();
}

bool Listener::Hear(Stranger& stranger) {
  char bytes[4096];
  const bool is_new = stranger.head.empty();
  ssize_t count = recv(stranger.socket.get(), bytes, is_new ? 1 : sizeof bytes, MSG_PEEK);
  if (count <= 0) return count == 0 || errno != EAGAIN;
  if (relay_ && !stranger.is_unwrapped) {
    if (bytes[0] == kTlsHandshake) return !Unwrap(stranger);
    TurnAway(stranger.socket, Failure("it speaks only TLS, as its TLSType says"));
    return true;
  }
  // HTTP/2 begins with "PRI", and the methods that are served otherwise are GET and HEAD.
  if (is_new && bytes[0] == 'P') {
    options_.on_http2(std::move(stranger.socket));
    return true;
  }
  count = recv(stranger.socket.get(), bytes, sizeof bytes, 0);
  stranger.head.append(bytes, std::max<ssize_t>(count, 0));
  if (!stranger.head.starts_with('G') && !stranger.head.starts_with('H')) {
    log::Debug(
        "dropped a connection that speaks neither gRPC nor HTTP; is it a command of Slurm's?");
    return true;
  }
  if (stranger.head.find("\r\n\r\n") == std::string::npos &&
      stranger.head.find("\n\n") == std::string::npos) {
    return stranger.head.size() > kMaxHead;
  }
  options_.on_http1(std::move(stranger.socket), std::move(stranger.head));
  return true;
}

void Listener::Run() {
  std::vector<Stranger> strangers;
  for (;;) {
    // The oldest makes way for a new one, but not before it has had a fair chance to speak.
    const bool has_room = strangers.size() < kMaxStrangers ||
                          strangers.front().deadline - kTimeToSpeak + Duration{1} < Clock::now();
    std::vector<pollfd> watched = {{stop_.get(), POLLIN}, {has_room ? socket_.get() : -1, POLLIN}};
    for (const Stranger& stranger : strangers) watched.push_back({stranger.socket.get(), POLLIN});
    poll(watched.data(), watched.size(), strangers.empty() ? -1 : 250);
    if (watched[0].revents != 0) return;
    for (size_t i = 0; i < strangers.size(); ++i) {
      if ((watched[i + 2].revents != 0 && Hear(strangers[i])) ||
          strangers[i].deadline < Clock::now()) {
        strangers[i].socket.Reset();
      }
    }
    std::erase_if(strangers, [](const Stranger& stranger) { return !stranger.socket.valid(); });
    if (watched[1].revents == 0) continue;

    Stranger stranger{Fd(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC))};
    if (!stranger.socket.valid()) {
      // Without a descriptor to spare, the caller stays in the backlog for now.
      if (errno == EMFILE || errno == ENFILE) poll(watched.data(), 1, 100);
    } else if (const Status room =
                   tally_.Admit(stranger.socket.get(), PeerAddress(stranger.socket.get()));
               !room.ok()) {
      TurnAway(stranger.socket, room.refusal());
    } else if (!Hear(stranger)) {
      if (strangers.size() == kMaxStrangers) strangers.erase(strangers.begin());
      strangers.push_back(std::move(stranger));
    }
  }
}

}  // namespace sluice::rpc
