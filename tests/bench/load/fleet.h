#pragma once

#include <deque>

#include "common/auth/credential.h"
#include "noded/dial.h"
#include "noded/event_loop.h"

namespace sluice::bench {

// Nodes e1, e2 and so on, each with its own connection, handshake and MACs. Their jobs have no
// processes, and run until they are told to end.
class Fleet {
 public:
  Fleet(node::EventLoop& loop, node::Route route, Authenticator& authenticator);
  ~Fleet();

  void Grow(size_t count);
  // Those that have run longest.
  void EndJobs(size_t count);

  size_t registered() const { return registered_; }
  size_t started() const { return started_; }
  // Their ends are committed.
  size_t finished() const { return finished_; }

 private:
  class Node;

  node::EventLoop& loop_;
  const node::Route route_;
  Authenticator& authenticator_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::deque<std::pair<Node*, uint32_t>> running_;
  size_t registered_ = 0;
  size_t started_ = 0;
  size_t finished_ = 0;
};

}  // namespace sluice::bench
