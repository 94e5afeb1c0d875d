#include "pam/daemon_call.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

namespace sluice::pam {
namespace {

constexpr timeval kPatience{.tv_sec = 10};

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() {
    const int error = errno;
    if (fd_ >= 0) close(fd_);
    errno = error;
  }

  int get() const { return fd_; }
  bool Open(const char* path) { return (fd_ = open(path, O_RDONLY | O_CLOEXEC)) >= 0; }

 private:
  int fd_;
};

Reply AskNode(DIR* folder, const char* node, const Request& request) {
  // By way of the descriptor, since the folder's path may be too long for a socket's address.
  sockaddr_un address{.sun_family = AF_UNIX};
  const int length = std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s",
                                   dirfd(folder), node);
  if (length < 0 || static_cast<size_t>(length) >= sizeof address.sun_path) return {};
  const Descriptor daemon(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  Reply reply;
  if (setsockopt(daemon.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience) != 0 ||
      setsockopt(daemon.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience) != 0 ||
      connect(daemon.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      getsockopt(daemon.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != 0 ||
      send(daemon.get(), &request, sizeof request, MSG_NOSIGNAL) != sizeof request ||
      TEMP_FAILURE_RETRY(recv(daemon.get(), &reply, sizeof reply, 0)) != sizeof reply ||
      reply.version != kVersion || reply.outcome > Reply::Outcome::kAdopted) {
    return {};
  }
  reply.failure[sizeof reply.failure - 1] = '\0';
  for (auto& path : reply.namespaces) path[sizeof path - 1] = '\0';
  return reply;
}

Reply AskAny(DIR* folder, const Request& request) {
  char host[HOST_NAME_MAX + 1] = {};
  gethostname(host, sizeof host - 1);
  host[std::strcspn(host, ".")] = '\0';
  if (faccessat(dirfd(folder), host, F_OK, 0) == 0) return AskNode(folder, host, request);
  Reply best;
  while (const dirent* entry = readdir(folder)) {
    if (entry->d_name[0] == '.') continue;
    const Reply reply = AskNode(folder, entry->d_name, request);
    if (reply.outcome > best.outcome) best = reply;
    if (best.outcome == Reply::Outcome::kAdopted) break;
  }
  return best;
}

}  // namespace

Reply AskDaemon(const char* folder, const char* node, const Request& request) {
  char path[PATH_MAX];
  std::snprintf(path, sizeof path, "%s/%s", folder, kSubfolder);
  DIR* const sockets = opendir(path);
  if (sockets == nullptr) return {};
  const Reply reply = node != nullptr ? AskNode(sockets, node, request) : AskAny(sockets, request);
  closedir(sockets);
  return reply;
}

bool JoinNamespaces(const Reply& reply) {
  // All are opened first, since the paths may mean something else afterwards.
  Descriptor spaces[kMostNamespaces];
  for (size_t i = 0; i < kMostNamespaces; ++i) {
    if (reply.namespaces[i][0] != '\0' && !spaces[i].Open(reply.namespaces[i])) return false;
  }
  for (const Descriptor& space : spaces) {
    if (space.get() >= 0 && setns(space.get(), 0) != 0) return false;
  }
  return true;
}

}  // namespace sluice::pam
