// Events.WatchJobs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ctld/core/job_filter.h"
#include "ctld/core/state.h"
#include "ctld/rpc/transport.h"
#include "ctld/store/store.h"

namespace sluice::rpc {

// Hands stored events to those who watch, on a thread of its own. A watcher that is behind, or has
// fallen behind, is served from the store, so a slow one costs bounded memory and misses nothing.
class JobFeed {
 public:
  struct Subscription {
    CallPtr call;
    core::JobFilter filter;
    // With PrivateData, whose jobs are shown.
    std::optional<core::Caller> viewer;
    std::string store_id;
    // From the request.
    std::string cursor;
    // The number of the latest event, which must be on disk.
    uint64_t last_event = 0;
    // To be sent first: how things stood at that event.
    std::vector<v1::JobEvent> present;
  };

  explicit JobFeed(store::Store& store);
  ~JobFeed();

  void Subscribe(Subscription subscription);
  // The events must be on disk, and follow those that were published before.
  void Publish(v1::JobEventPage events, uint64_t last_event);
  // Tells every watcher its cursor.
  void Ping();
  // Ends all the calls.
  void Close();

 private:
  class Watchers;
  std::unique_ptr<Watchers> watchers_;
};

}  // namespace sluice::rpc
