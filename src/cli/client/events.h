// Following jobs' events, and the methods for triggers.
#pragma once

#include <functional>
#include <map>

#include "cli/client/client.h"
#include "common/notation/index_set.h"
#include "sluice/v1/event_service.pb.h"

namespace sluice::cli {

inline constexpr Method<v1::Trigger, v1::Trigger> kSetTrigger{"/sluice.v1.Events/SetTrigger"};
inline constexpr Method<v1::Empty, v1::TriggerList> kListTriggers{"/sluice.v1.Events/ListTriggers",
                                                                  Retry::kSafe};
inline constexpr ClusterAction<v1::Trigger> kClearTriggers{"/sluice.v1.Events/ClearTriggers"};

// Hands over pages until `take` returns false. However long the controller is away, it goes on
// from the last page's cursor.
Status FollowJobs(v1::WatchJobsRequest request, Client& client,
                  const std::function<bool(const v1::JobEventPage&)>& take);

// The jobs and tasks that events have told of, and that are not done.
class Unfinished {
 public:
  void Note(const v1::Job& job);
  bool empty() const { return tasks_.empty(); }

 private:
  // By array. Any other job is task 0 of its own id.
  std::map<uint32_t, IndexSet> tasks_;
};

}  // namespace sluice::cli
