#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/result.h"

namespace sluice::rpc {

// How many connections each host has open. Other threads close them, so each is remembered
// by its descriptor and the kernel's name for its socket, and looked for when the count matters.
class ConnectionTally {
 public:
  // 0 is as many as there are descriptors for.
  explicit ConnectionTally(size_t max_per_host);

  // Also refuses one that would take the descriptors which the store and the log need.
  Status Admit(int socket, const std::string& host);

 private:
  using Clock = std::chrono::steady_clock;
  struct Connection {
    int socket = -1;
    uint64_t cookie = 0;
  };
  struct Host {
    std::vector<Connection> connections;
    size_t count_again_at = 0;
    Clock::time_point counted;
  };

  size_t descriptors_ = 0;
  size_t max_per_host_ = 0;
  std::unordered_map<std::string, Host> hosts_;
};

}  // namespace sluice::rpc
