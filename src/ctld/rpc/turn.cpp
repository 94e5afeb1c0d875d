#include "ctld/rpc/turn.h"

#include "common/daemon/log.h"
#include "ctld/core/cycle.h"
#include "ctld/rpc/errand_runner.h"
#include "ctld/rpc/job_feed.h"
#include "ctld/rpc/mailer.h"

namespace sluice::rpc {
namespace {

// A waiter that has hung up goes unnoticed until the job ends.
constexpr size_t kMaxWaitersPerJob = 1000;

Refusal CallAgain() { return Refusal(Error::kUnreachable).Hint("the controller is restarting"); }

}  // namespace

void Turn::AwaitEnd(JobId id, Waiter waiter) {
  std::deque<Waiter>& waiters = waiters_[id];
  waiters.push_back(std::move(waiter));
  if (waiters.size() <= kMaxWaitersPerJob) return;
  waiters.front()(Refusal(Error::kUnreachable).Hint("too many calls wait for job {}", id));
  waiters.pop_front();
}

void Turn::Attach(const std::string& node, std::shared_ptr<NodeChannel> channel) {
  Detach(node);
  channels_[node] = std::move(channel);
}

bool Turn::IsAttached(const std::string& node, const NodeChannel& channel) const {
  const auto found = channels_.find(node);
  return found != channels_.end() && found->second.get() == &channel;
}

void Turn::Detach(const std::string& node) {
  RouteOrders(std::exchange(state_->effects.orders, {}));
  if (const auto entry = channels_.extract(node)) {
    entry.mapped()->Close(Failure("another daemon has registered as node {}", node));
  }
}

void Turn::DetachUnknownNodes() {
  std::erase_if(channels_, [&](const auto& entry) {
    if (state_->inventory.FindNode(entry.first)) return false;
    entry.second->Close(Refusal(Error::kInvalidNodeName).Hint("{} was removed", entry.first));
    return true;
  });
}

void Turn::RouteToOutlets(core::Effects effects) {
  const core::Changes& changes = batch_.changes;
  if (effects.mails.empty() && effects.log.empty() && effects.errands.empty() &&
      changes.last_event == 0 && !effects.pinged) {
    return;
  }
  Then([outlets = outlets_, mail_program = state_->settings().mail_prog, events = changes.events,
        last_event = changes.last_event,
        effects = std::move(effects)](const Status& committed) mutable {
    if (!committed.ok()) return;
    if (last_event != 0) outlets.feed.Publish(std::move(events), last_event);
    if (effects.pinged) outlets.feed.Ping();
    for (const core::LogLine& line : effects.log)
      log::Print(line.is_warning ? log::Level::kWarning : log::Level::kInfo, "{}", line.text);
    for (const core::Mail& mail : effects.mails) outlets.mailer.Send(mail_program, mail);
    for (core::Errand& errand : effects.errands) outlets.errands.Run(std::move(errand));
  });
}

void Turn::RouteOrders(std::vector<core::Order> orders) {
  for (core::Order& order : orders) {
    if (const auto channel = channels_.find(order.node); channel != channels_.end()) {
      batch_.orders.emplace_back(channel->second, std::move(order));
    }
  }
}

Batch Turn::TakeBatch() {
  core::ReconsiderDependents(*state_);
  step_calls_.CatchUp(*this);
  core::Effects effects = core::TakeEffects(*state_);
  batch_.changes = std::move(effects.changes);
  RouteOrders(std::move(effects.orders));
  for (auto& [id, fate] : effects.finished) {
    auto entry = waiters_.extract(id);
    if (!entry) continue;
    Then([waiters = std::move(entry.mapped()), fate = std::move(fate)](const Status& committed) {
      const Result<core::Fate> outcome = committed.ok() ? Result<core::Fate>(fate) : CallAgain();
      for (const Waiter& waiter : waiters) waiter(outcome);
    });
  }
  RouteToOutlets(std::move(effects));
  return std::exchange(batch_, {});
}

void Turn::HangUp() {
  step_calls_.HangUp(CallAgain());
  for (const auto& [node, channel] : std::exchange(channels_, {})) channel->Close(CallAgain());
  for (const auto& [id, waiters] : std::exchange(waiters_, {})) {
    for (const Waiter& waiter : waiters) waiter(CallAgain());
  }
}

}  // namespace sluice::rpc
