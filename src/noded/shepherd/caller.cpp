#include "noded/shepherd/caller.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "common/base/tcp.h"

namespace sluice::node {

Caller::Caller(Fd socket, Duration patience) : socket_(std::move(socket)), patience_(patience) {
  WatchPeer(socket_.get(), patience);
}

void Caller::Send(const FromNode& message) {
  if (!gone()) writer_.Put(message.SerializeAsString());
}

void Caller::SendFramed(const std::shared_ptr<const std::string>& frame) {
  if (!gone()) writer_.PutFramed(frame);
}

void Caller::Flush() {
  if (!writer_.Flush(socket_.get())) Drop();
}

void Caller::Watch(Poller& poller, const std::function<void(ToNode&)>& hear) {
  if (backlog() > 0) poller.Add(socket_.get(), POLLOUT, [this] { Flush(); });
  if (!hear) return poller.Add(socket_.get(), POLLRDHUP, [this] { Drop(); });
  poller.Add(socket_.get(), POLLIN, [this, hear] {
    const bool open = reader_.Fill(socket_.get());
    while (const std::optional<std::string_view> frame = reader_.Next()) {
      ToNode message;
      if (!message.ParseFromArray(frame->begin(), static_cast<int>(frame->size()))) return Drop();
      hear(message);
    }
    if (!open) Drop();
  });
}

void Caller::CheckHost() {
  if (PeerHasVanished(socket_.get(), patience_)) Drop();
}

void Caller::Drop() {
  socket_.Reset();
  reader_ = FrameReader();
  writer_ = FrameWriter();
}

bool Caller::HasAll() const {
  int unacknowledged = 0;
  ioctl(socket_.get(), SIOCOUTQ, &unacknowledged);
  return backlog() == 0 && unacknowledged == 0;
}

}  // namespace sluice::node
