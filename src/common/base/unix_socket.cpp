#include "common/base/unix_socket.h"

#include <fcntl.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace sluice {
namespace {

// Calls bind(2) or connect(2). A long path is reached through a descriptor of its directory.
int AtAddress(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Fd folder;
  if (const size_t slash = path.rfind('/');
      path.size() >= sizeof address.sun_path && slash != std::string::npos) {
    folder.Reset(open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder.valid()) return -1;
    path = fmt::format("/proc/self/fd/{}{}", folder.get(), path.substr(slash));
  }
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return -1;
  }
  path.copy(address.sun_path, path.size());
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

// A packet, and room for one descriptor.
struct Envelope {
  Envelope(char* bytes, size_t size, bool with_descriptor) : content{bytes, size} {
    if (!with_descriptor) return;
    message.msg_control = control;
    message.msg_controllen = sizeof control;
  }

  iovec content;
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
};

}  // namespace

Result<Fd> ListenAt(const std::string& path) {
  Fd listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener.valid() || AtAddress(bind, listener.get(), path) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return SystemFailure(path);
  }
  return listener;
}

Result<Fd> ConnectTo(const std::string& path, int timeout_seconds) {
  Fd peer(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  const timeval timeout{.tv_sec = timeout_seconds};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(peer.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  }
  if (!peer.valid() || AtAddress(connect, peer.get(), path) != 0) return SystemFailure(path);
  return peer;
}

std::optional<ucred> PeerOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

bool SendPacket(int socket, std::string_view packet, int enclosed) {
  Envelope envelope(const_cast<char*>(packet.begin()), packet.size(), enclosed >= 0);
  if (cmsghdr* const header = CMSG_FIRSTHDR(&envelope.message)) {
    header->cmsg_len = CMSG_LEN(sizeof enclosed);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &enclosed, sizeof enclosed);
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) >= 0;
}

std::optional<std::string> ReceivePacket(int socket, Fd* enclosed) {
  const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC));
  if (size <= 0) return std::nullopt;
  std::string packet(size, '\0');
  Envelope envelope(packet.data(), packet.size(), enclosed != nullptr);
  if (recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC) != size) return std::nullopt;
  if (const cmsghdr* const header = CMSG_FIRSTHDR(&envelope.message)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    enclosed->Reset(fd);
  }
  return packet;
}

}  // namespace sluice
