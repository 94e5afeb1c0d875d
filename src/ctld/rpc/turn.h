#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "ctld/core/state.h"
#include "ctld/rpc/committer.h"
#include "ctld/rpc/fair_queue.h"
#include "ctld/rpc/step_calls.h"

namespace sluice::rpc {

class ErrandRunner;
class JobFeed;
class Mailer;

// What a task has on the core's thread: the state, and the ways to be heard outside.
class Turn {
 public:
  struct Outlets {
    Mailer& mailer;
    ErrandRunner& errands;
    JobFeed& feed;
  };
  using Waiter = std::function<void(const Result<core::Fate>&)>;

  Turn(std::unique_ptr<core::State> state, Outlets outlets)
      : state_(std::move(state)), outlets_(outlets) {}

  core::State& state() { return *state_; }
  StepCalls& step_calls() { return step_calls_; }
  // Tasks that only look. Each turn has time for some of them, after all the others, so that one
  // user's flood of them holds up neither changes nor other users.
  FairQueue<std::function<void(Turn&)>>& reads() { return reads_; }

  // Runs `sequel`, on any thread, once all that the task has seen or changed is on disk.
  void Then(Batch::Sequel sequel) { batch_.sequels.push_back(std::move(sequel)); }

  // For a job or an array that is not yet done.
  void AwaitEnd(JobId id, Waiter waiter);

  // The node's later orders go to `channel`, and the one that it had is closed.
  void Attach(const std::string& node, std::shared_ptr<NodeChannel> channel);
  bool IsAttached(const std::string& node, const NodeChannel& channel) const;
  void Detach(const std::string& node);
  // After nodes have left the configuration.
  void DetachUnknownNodes();

  // Ends the turn.
  Batch TakeBatch();

  // Has every node and every waiter call again.
  void HangUp();

  void Replace(std::unique_ptr<core::State> state) { state_ = std::move(state); }

 private:
  void RouteOrders(std::vector<core::Order> orders);
  void RouteToOutlets(core::Effects effects);

  std::unique_ptr<core::State> state_;
  const Outlets outlets_;
  Batch batch_;
  StepCalls step_calls_;
  FairQueue<std::function<void(Turn&)>> reads_;
  std::unordered_map<std::string, std::shared_ptr<NodeChannel>> channels_;
  std::unordered_map<JobId, std::deque<Waiter>> waiters_;
};

}  // namespace sluice::rpc
