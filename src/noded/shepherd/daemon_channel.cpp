#include "noded/shepherd/daemon_channel.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/unix_socket.h"

namespace sluice::node {

std::optional<Command> DaemonChannel::Receive() {
  while (true) {
    if (!daemon_.valid()) {
      Fd peer(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (!peer.valid()) return std::nullopt;
      if (const auto who = PeerOf(peer.get()); !who || who->uid != geteuid()) continue;
      daemon_ = std::move(peer);
      Deliver();
    }
    errno = 0;
    if (const std::optional<std::string> packet = ReceivePacket(daemon_.get())) {
      if (Command command; command.ParseFromString(*packet)) return command;
    } else if (errno == EAGAIN) {
      return std::nullopt;
    } else if (errno != ECONNRESET) {
      // A reset only says that the daemon died with something unread; its commands are still there.
      daemon_.Reset();
    }
  }
}

void DaemonChannel::Publish(const Progress& progress) {
  published_ = progress.SerializeAsString();
  Deliver();
}

void DaemonChannel::Deliver() {
  delivered_ = daemon_.valid() && !published_.empty() && SendPacket(daemon_.get(), published_);
}

}  // namespace sluice::node
