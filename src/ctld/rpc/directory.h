#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "common/auth/credential.h"
#include "ctld/core/state.h"

namespace sluice::rpc {

// Looks users up, and remembers them for a moment, so that a burst of requests does not become one
// on the directory server. Any thread but the core's may call it.
class Directory {
 public:
  explicit Directory(uid_t slurm_uid) : slurm_uid_(slurm_uid) {}

  // An id without a name stands for itself.
  core::Caller Find(Identity identity);

 private:
  using Clock = std::chrono::steady_clock;

  core::Caller LookUp(Identity identity) const;

  const uid_t slurm_uid_;
  std::mutex mutex_;
  std::map<std::pair<uid_t, gid_t>, core::Caller> known_;
  Clock::time_point expiry_;
};

}  // namespace sluice::rpc
