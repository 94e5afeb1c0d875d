#include "noded/dial.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace sluice::node {

using std::chrono::milliseconds;

Result<Fd> Dial(const std::string& host, uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), fmt::to_string(port).c_str(), &hints, &found)) {
    return Failure("{}: {}", host, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Fd peer(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval timeout{.tv_sec = 3};
    const int on = 1;
    setsockopt(peer.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(peer.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(peer.get(), address->ai_addr, address->ai_addrlen) == 0 &&
        fcntl(peer.get(), F_SETFL, O_NONBLOCK) == 0) {
      return peer;
    }
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  errno = error;
  return SystemFailure(fmt::format("{} port {}", host, port));
}

milliseconds RedialPause(milliseconds outage, uint8_t random) {
  const milliseconds longest = std::clamp(outage / 8, milliseconds{10}, milliseconds{2000});
  return longest / 2 + longest / 2 * random / UINT8_MAX;
}

}  // namespace sluice::node
