// One run of a node's daemon: the real Custody and EpochGuard, and a link that keeps dialling.
#pragma once

#include "noded/custody/custody.h"
#include "noded/custody/epoch.h"
#include "tests/simulation/machine.h"

namespace sluice::simulation {

class Daemon {
 public:
  // Gives a stream that a controller has accepted, or nothing.
  using Dial = std::function<std::shared_ptr<Stream>()>;

  Daemon(World& world, Machine& machine, const std::string& epoch_file, Dial dial);
  ~Daemon();

  void BreakLink(Span notice_within);

 private:
  void Connect();
  void HangUp();
  void Obey(const v1::NodeOrder& order);
  void Report(const v1::AttemptReport& report);

  World& world_;
  Machine& machine_;
  const Dial dial_;
  const int64_t start_time_ = ToUnix(machine_.Now());
  node::EpochGuard guard_;
  std::shared_ptr<Stream> stream_;
  std::string store_id_;
  node::Custody custody_;
};

}  // namespace sluice::simulation
