// The real core and scheduler, with fake nodes and a clock that moves only when it is told to.
// The same calls always give the same history.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "ctld/core/state.h"
#include "ctld/sim/fake_node.h"

namespace sluice::sim {

// Without heartbeats no node is pinged and no node's timer fires, so none is ever found silent.
// Over a year of a large cluster they would be nearly all of the work.
enum class Heartbeats : bool { kOff, kOn };

class VirtualCluster {
 public:
  // Every node has registered. The set of nodes is fixed from then on.
  static Result<std::unique_ptr<VirtualCluster>> Create(Config config, Time start,
                                                        Heartbeats heartbeats = Heartbeats::kOn);

  // For any of the core's functions. What they cause happens in the next Settle.
  core::State& state() { return *state_; }
  Time now() const { return state_->now; }

  // Sees each batch of effects, as the store would, before the nodes get their orders.
  void Observe(std::function<void(const core::Effects&)> observer) {
    observer_ = std::move(observer);
  }

  // As the user that `spec` names. The script, of each task and each attempt, takes `run_time`.
  Result<JobId> Submit(v1::JobSpec spec, Duration run_time);

  // Schedules and delivers messages until nothing more happens in this second.
  void Settle();

  // Lives through everything before `time`. What is due at `time` happens too, but nothing is
  // scheduled yet, so that jobs can be submitted in the same second.
  void AdvanceTo(Time time);

  // Goes on until no script is running and no pending job waits for a time of its own.
  void RunUntilIdle();

  // A node that is cut off goes on running its jobs, and tells of them when it connects again.
  void Disconnect(core::NodeIndex node);
  void Connect(core::NodeIndex node);
  // Leaves the node disconnected.
  void Reboot(core::NodeIndex node);

 private:
  VirtualCluster(std::unique_ptr<core::State> state, Heartbeats heartbeats);

  // When something next happens by itself, but no later than `latest`.
  Time NextEvent(Time latest);
  void Tick(Time time);
  void Exchange();
  void Listen(core::NodeIndex index);

  std::unique_ptr<core::State> state_;
  Heartbeats heartbeats_;
  std::vector<FakeNode> nodes_;
  // When a script may end on a node. An entry may outlast its script.
  std::set<std::pair<Time, core::NodeIndex>> script_ends_;
  std::unordered_map<JobId, Duration> run_times_;
  std::function<void(const core::Effects&)> observer_;
};

}  // namespace sluice::sim
