#include "noded/dial.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "common/tls/relay.h"

namespace sluice::node {

using std::chrono::milliseconds;

namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<Addresses> Resolve(const std::string& host, uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), fmt::to_string(port).c_str(), &hints, &found)) {
    return Refusal(Error::kUnreachable, fmt::format("{}: {}", host, gai_strerror(error)));
  }
  return Addresses(found, freeaddrinfo);
}

Result<Fd> ListenOn(const std::string& host, uint16_t port) {
  ASSIGN_OR_RETURN(const Addresses address, Resolve(host, port));
  Fd listener(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  const int off = 0;
  if (listener.valid()) {
    // Steps keep their connections to this port while the daemon restarts.
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(listener.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener.get(), SOMAXCONN) == 0) {
      return listener;
    }
  }
  return SystemFailure(fmt::format("cannot listen on port {}", port))
      .Hint("SlurmdPort, or the node's Port, chooses another");
}

}  // namespace

Result<Fd> Listen(const std::string& host, uint16_t port) {
  if (!host.empty()) return ListenOn(host, port);
  const bool has_ipv6 = Fd(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).valid();
  return ListenOn(has_ipv6 ? "::" : "0.0.0.0", port);
}

Result<Fd> Dial(const Route& route, Duration patience) {
  const auto& [host, port, trust] = route;
  ASSIGN_OR_RETURN(const Addresses addresses, Resolve(host, port));
  int error = 0;
  for (const addrinfo* address = addresses.get(); address != nullptr; address = address->ai_next) {
    Fd peer(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout{.tv_sec = patience.count()};
    const int on = 1;
    setsockopt(peer.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(peer.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        fcntl(peer.get(), F_SETFL, O_NONBLOCK) == 0) {
      if (trust) return tls::Secure(*trust, std::move(peer), host, patience);
      return peer;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  errno = error;
  return Refusal(Error::kUnreachable,
                 SystemFailure(fmt::format("{} port {}", host, port)).message());
}

milliseconds RedialPause(milliseconds outage, uint8_t random) {
  const milliseconds longest = std::clamp(outage / 8, milliseconds{10}, milliseconds{2000});
  return longest / 2 + longest / 2 * random / UINT8_MAX;
}

}  // namespace sluice::node
