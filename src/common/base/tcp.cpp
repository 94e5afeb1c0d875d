#include "common/base/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

namespace sluice {
namespace {

constexpr int kProbes = 4;
constexpr int64_t kLongestInterval = 32'767;

void SetOption(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

void WatchPeer(int socket, Duration patience) {
  SetOption(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (patience == Duration{0}) return;
  const auto interval =
      static_cast<int>(std::clamp<int64_t>(patience.count() / (kProbes + 1), 1, kLongestInterval));
  SetOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, interval);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval);
  SetOption(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
  SetOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool PeerHasVanished(int socket, Duration patience) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (patience == Duration{0} || getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
    return false;
  // Probes of a full window come minutes apart, so silence alone proves nothing.
  return std::chrono::milliseconds{info.tcpi_last_ack_recv} > patience &&
         std::max(info.tcpi_retransmits, info.tcpi_probes) >= 2;
}

}  // namespace sluice
