// A shepherd's end of its socket. The daemon may be gone for any length of time, and a new one may
// connect at any moment.
#pragma once

#include <optional>
#include <string>

#include "common/base/file.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class DaemonChannel {
 public:
  explicit DaemonChannel(Fd listener) : listener_(std::move(listener)) {}

  // The descriptor that becomes readable when Receive has something to do. A daemon's connection
  // has always ended by the time that the next daemon starts.
  int fd() const { return daemon_.valid() ? daemon_.get() : listener_.get(); }

  // The next command, if one is waiting.
  std::optional<Command> Receive();

  // Tells the present daemon, and any that connects later.
  void Publish(const Progress& progress);

  // Whether a daemon was sent what was published last.
  bool delivered() const { return delivered_; }

 private:
  void Deliver();

  const Fd listener_;
  Fd daemon_;
  std::string published_;
  bool delivered_ = false;
};

}  // namespace sluice::node
