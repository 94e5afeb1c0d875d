// Finds a job's owner in the user and group databases, which can hang, without holding up the loop.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "noded/event_loop.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/job.pb.h"

namespace sluice::node {

class OwnerLookup {
 public:
  using Callback = std::function<void(const Plan::Owner&)>;

  explicit OwnerLookup(EventLoop& loop);
  ~OwnerLookup();

  // Calls `done` on the loop, perhaps at once. A user whom this host does not know keeps the job's
  // ids, and has no other groups.
  void Find(const v1::JobSpec& spec, Callback done);

 private:
  using Ids = std::pair<uint32_t, uint32_t>;

  struct Entry {
    Plan::Owner owner;
    std::chrono::steady_clock::time_point expiry;
    std::vector<Callback> waiting;
  };

  // A look-up that hangs may outlive the daemon's objects.
  struct Mailbox {
    std::mutex mutex;
    EventLoop* loop;
  };

  void Found(const Plan::Owner& owner);

  const std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::map<Ids, Entry> entries_;
};

}  // namespace sluice::node
