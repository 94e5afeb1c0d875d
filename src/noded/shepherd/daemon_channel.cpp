#include "noded/shepherd/daemon_channel.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/unix_socket.h"

namespace sluice::node {

void DaemonChannel::Watch(Poller& poller, std::function<void()> on_ready) {
  // A daemon's connection has always ended by the time that the next daemon starts.
  poller.Add(daemon_.valid() ? daemon_.get() : listener_.get(), POLLIN, std::move(on_ready));
  if (!unsent_.empty()) poller.Add(daemon_.get(), POLLOUT, [this] { Deliver(); });
}

std::optional<Command> DaemonChannel::Receive(Fd& enclosed) {
  while (true) {
    if (!daemon_.valid()) {
      Fd peer(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
      if (!peer.valid()) return std::nullopt;
      if (const auto who = PeerOf(peer.get()); !who || who->uid != geteuid()) continue;
      daemon_ = std::move(peer);
      unsent_.clear();
      for (const auto& [step, packet] : steps_) unsent_.push_back(packet);
      if (!attempt_.empty()) unsent_.push_back(attempt_);
      Deliver();
    }
    errno = 0;
    if (const std::optional<std::string> packet = ReceivePacket(daemon_.get(), &enclosed)) {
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
  std::string& packet = progress.has_step() ? steps_[progress.step().step()] : attempt_;
  packet = progress.SerializeAsString();
  if (daemon_.valid()) unsent_.push_back(packet);
  Deliver();
}

void DaemonChannel::Deliver() {
  while (!unsent_.empty() && SendPacket(daemon_.get(), unsent_.front())) unsent_.pop_front();
  delivered_ = daemon_.valid() && unsent_.empty();
}

}  // namespace sluice::node
