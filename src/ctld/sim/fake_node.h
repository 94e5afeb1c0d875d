#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/config/config.h"
#include "ctld/sched/resources.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::sim {

// A node daemon that runs nothing. A script takes its time and succeeds, heeds no signal, and is
// gone the moment it is terminated. Prologs and epilogs take no time.
class FakeNode {
 public:
  explicit FakeNode(const NodeConfig& config) : name_(config.name), hardware_(config.hardware) {}

  const std::string& name() const { return name_; }
  v1::Registration Registration() const;

  // `run_time` comes with the order to launch a script.
  void Obey(const v1::NodeOrder& order, Time now, std::optional<Duration> run_time);

  // When the next script ends; kNever if none is running.
  Time NextEnd() const;
  void EndScripts(Time now);

  // Loses all that it holds.
  void Reboot();

  // What it has to say since the last call.
  std::vector<v1::NodeMessage> TakeMessages() { return std::exchange(outbox_, {}); }

 private:
  struct Attempt {
    v1::AttemptReport report;
    // Of the script, if it runs here, as of when it was last stopped.
    std::optional<Duration> time_left;
    Time end = sched::kNever;
    bool awaits_release = false;
    bool suspended = false;
  };

  void Launch(const v1::NodeOrder& order, Time now, std::optional<Duration> run_time);
  void End(Attempt& attempt, Time now, int signal);
  static void StopOrGo(Attempt& attempt, Time now);

  std::string name_;
  v1::Hardware hardware_;
  uint32_t boots_ = 1;
  std::string store_id_;
  std::map<std::pair<uint32_t, uint32_t>, Attempt> attempts_;
  std::vector<v1::NodeMessage> outbox_;
};

}  // namespace sluice::sim
