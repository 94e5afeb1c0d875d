// GET /metrics.
#pragma once

#include <atomic>

#include "common/base/file.h"
#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// One request to a connection.
class MetricsEndpoint {
 public:
  explicit MetricsEndpoint(Backend& backend) : backend_(backend) {}

  // Does not block.
  void Serve(Fd socket, std::string head);

 private:
  struct Scrape;

  void Answer(Turn& turn, const std::shared_ptr<Scrape>& scrape);

  Backend& backend_;
  // Shared with the scrapes, which may outlive this.
  std::shared_ptr<std::atomic<int>> open_ = std::make_shared<std::atomic<int>>(0);
  Workers writers_{2};
};

}  // namespace sluice::rpc
