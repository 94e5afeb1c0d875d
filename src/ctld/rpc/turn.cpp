#include "ctld/rpc/turn.h"

#include "common/daemon/log.h"
#include "ctld/core/cycle.h"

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
  if (!effects.mails.empty() || !effects.log.empty()) {
    Then([send = send_mail_, program = state_->settings().mail_prog,
          mails = std::move(effects.mails),
          lines = std::move(effects.log)](const Status& committed) {
      if (!committed.ok()) return;
      for (const core::LogLine& line : lines) {
        log::Print(line.is_warning ? log::Level::kWarning : log::Level::kInfo, "{}", line.text);
      }
      for (const core::Mail& mail : mails) send(program, mail);
    });
  }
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
