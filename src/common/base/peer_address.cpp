#include "common/base/peer_address.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "common/base/file.h"

namespace sluice {
namespace {

constexpr socklen_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

}  // namespace

std::string PeerAddress(int socket) {
  union {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
    sockaddr_un local;
  } peer{.local = {}};
  socklen_t size = sizeof peer;
  if (getpeername(socket, &peer.any, &size) != 0) return "";
  if (peer.any.sa_family == AF_UNIX) {
    const std::string_view name(peer.local.sun_path + 1, std::max(size, kNameOffset) - kNameOffset);
    return std::string(name.substr(name.find('/') + 1));
  }
  char text[INET6_ADDRSTRLEN] = "";
  const void* const number = peer.any.sa_family == AF_INET ? static_cast<void*>(&peer.ipv4.sin_addr)
                                                           : &peer.ipv6.sin6_addr;
  inet_ntop(peer.any.sa_family, number, text, sizeof text);
  constexpr std::string_view kMapped = "::ffff:";
  return text + (std::string_view(text).starts_with(kMapped) ? kMapped.size() : 0);
}

void StandIn(int socket, std::string_view address) {
  std::string name;
  for (const unsigned char byte : RandomBytes(8)) name += fmt::format("{:02x}", byte);
  name += fmt::format("/{}", address);
  sockaddr_un own{.sun_family = AF_UNIX};
  const auto size = static_cast<socklen_t>(name.copy(own.sun_path + 1, sizeof own.sun_path - 1));
  // Without the name, the peer's address is only unknown.
  std::ignore = bind(socket, reinterpret_cast<sockaddr*>(&own), kNameOffset + size);
}

}  // namespace sluice
