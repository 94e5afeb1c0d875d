// A shepherd's end of its socket. The daemon may be gone for any length of time, and a new one may
// connect at any moment.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/base/file.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class DaemonChannel {
 public:
  explicit DaemonChannel(Fd listener) : listener_(std::move(listener)) {}

  // `on_ready` is called when Receive has something to do.
  void Watch(Poller& poller, std::function<void()> on_ready);

  // The next command, if one is waiting, and the descriptor that came with it.
  std::optional<Command> Receive(Fd& enclosed);

  // Tells the present daemon, and any that connects later: the attempt's last Progress, after that
  // of each step which is not forgotten.
  void Publish(const Progress& progress);
  void Forget(const std::string& step) { steps_.erase(step); }

  // Whether a daemon was sent all that was published.
  bool delivered() const { return delivered_; }

 private:
  void Deliver();

  const Fd listener_;
  Fd daemon_;
  std::string attempt_;
  std::map<std::string, std::string> steps_;
  std::deque<std::string> unsent_;
  bool delivered_ = false;
};

}  // namespace sluice::node
