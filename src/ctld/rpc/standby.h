#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "ctld/rpc/station.h"
#include "ctld/rpc/workers.h"

namespace sluice::rpc {

// The port of a controller that does not lead. It answers Ping, takes Shutdown and Takeover from
// root and SlurmUser, and refuses all else with Error::kStandby.
class Standby {
 public:
  static Result<std::unique_ptr<Standby>> Start(const Station& station);

  explicit Standby(const Station& station) : station_(station) {}
  ~Standby();

  // Whether a call of Takeover waits.
  bool IsWanted();
  void AnswerTakeovers(const Status& outcome);

 private:
  void Serve(const CallPtr& call);
  Status Act(const CallPtr& call, const std::string& request);

  const Station& station_;
  std::mutex mutex_;
  std::vector<CallPtr> takeovers_;
  Workers workers_{1};
  std::unique_ptr<Server> server_;
};

}  // namespace sluice::rpc
