#include "ctld/rpc/connection_tally.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>

namespace sluice::rpc {
namespace {

constexpr size_t kReservedDescriptors = 128;
constexpr size_t kFewConnections = 64;
constexpr size_t kMaxHosts = 100'000;
// So that a host at its limit cannot keep the listener counting.
constexpr std::chrono::milliseconds kPauseBetweenCounts{50};

uint64_t CookieOf(int socket) {
  uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size);
  return cookie;
}

}  // namespace

ConnectionTally::ConnectionTally(size_t max_per_host) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  descriptors_ = limit.rlim_cur - std::min(kReservedDescriptors, limit.rlim_cur / 2);
  max_per_host_ = std::min(max_per_host == 0 ? SIZE_MAX : max_per_host, descriptors_ / 4 * 3);
}

Status ConnectionTally::Admit(int socket, const std::string& host) {
  // A new descriptor is the lowest that is free.
  if (std::cmp_greater_equal(socket, descriptors_))
    return Failure("it has {} connections, which is all that its limit on open files allows",
                   socket);
  if (hosts_.size() >= kMaxHosts) hosts_.clear();
  auto& [connections, count_again_at, counted] = hosts_[host];
  if (connections.size() >= std::min(count_again_at, max_per_host_) &&
      (connections.size() <= kFewConnections || Clock::now() >= counted + kPauseBetweenCounts)) {
    std::erase_if(connections, [](const Connection& each) {
      return each.cookie == 0 || CookieOf(each.socket) != each.cookie;
    });
    count_again_at = 2 * connections.size() + 8;
    if (connections.size() >= max_per_host_) counted = Clock::now();
  }
  if (connections.size() >= max_per_host_)
    return Failure("{} has {} connections, which is max_host_connections", host, max_per_host_);
  connections.push_back({socket, CookieOf(socket)});
  return {};
}

}  // namespace sluice::rpc
