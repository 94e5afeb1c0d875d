#include "tests/simulation/controller.h"

#include "ctld/core/configure.h"
#include "ctld/core/cycle.h"
#include "ctld/core/node_link.h"
#include "ctld/store/tables.h"

namespace sluice::simulation {

using namespace std::chrono_literals;

Controller::Controller(Site& site) : site_(site), world_(site.world), epoch_(++site.epoch) {
  world_.Note(fmt::format("controller {} starts", epoch_));
  const Time now = world_.Clock(site.skew);
  core::Snapshot snapshot = *store::ReadSnapshot(*site.database, Time{}, now);
  snapshot.store_id = "simulated";
  state_ = *core::Restore(*ParseConfig({{"slurm.conf", site.conf}}), std::move(snapshot), 0, now);
  site.judge.CheckRestored(*state_);
  Turn([](core::State&) {});
}

void Controller::Die() {
  if (!is_alive()) return;
  world_.Note(fmt::format("controller {} dies", epoch_));
  world_.tally["crash before a commit"] += uncommitted_.empty() ? 0 : 1;
  life_ = alarm_ = nullptr;
  for (const std::weak_ptr<Stream>& weak : accepted_) {
    if (const std::shared_ptr<Stream> stream = weak.lock()) {
      stream->controller = {};
      stream->Break(world_.OneIn(3) ? 20s : 50ms);
    }
  }
}

void Controller::Turn(const Action& action, Task then) {
  if (!is_alive()) return;
  const Time now = world_.Clock(site_.skew);
  core::Advance(*state_, now);
  action(*state_);
  // A pass may be cut anywhere.
  core::Schedule(*state_, world_.OneIn(4) ? world_.Between(1, 20) : 10'000);
  Batch batch = TakeBatch();
  batch.then = std::move(then);
  if (epoch_ == site_.epoch) site_.judge.Check(*state_);

  if (world_.Has(Bug::kRepliesBeforeCommit) && batch.then) std::exchange(batch.then, {})();
  if (world_.Has(Bug::kOrdersBeforeCommit)) {
    for (const auto& [stream, order] : std::exchange(batch.orders, {})) stream->Send(order);
  }
  if (batch.changes.empty() && uncommitted_.empty()) {
    CarryOut(batch);
  } else {
    if (uncommitted_.empty())
      world_.After(world_.UpTo(world_.Mishap(20) ? 3s : 30ms), life_, [this] { Commit(); });
    uncommitted_.push_back(std::move(batch));
  }
  const Span sleep = std::min<Duration>(core::NextWake(*state_) - now, 10s);
  world_.After(core::HasWork(*state_) ? 1ms : std::max(sleep, 1ms), alarm_ = NewLife(),
               [this] { Turn([](core::State&) {}); });
}

Controller::Batch Controller::TakeBatch() {
  core::Effects effects = core::TakeEffects(*state_);
  for (const core::LogLine& line : effects.log) world_.Note(line.text);
  Batch batch{std::move(effects.changes)};
  if (world_.Has(Bug::kReceiptsNotStored)) batch.changes.receipts.clear();
  if (world_.Has(Bug::kUsageNotStored)) {
    std::erase_if(batch.changes.records,
                  [](const auto& entry) { return entry.first.first == core::RecordKind::kUsage; });
  }
  for (core::Order& order : effects.orders) {
    const auto stream = attached_.find(order.node);
    if (stream == attached_.end()) continue;
    order.message.set_epoch(epoch_);
    if (order.job) *order.message.mutable_launch()->mutable_job() = *order.job;
    if (!order.script_hash.empty()) order.message.mutable_launch()->mutable_script();
    batch.orders.emplace_back(stream->second, std::move(order.message));
  }
  return batch;
}

void Controller::Commit() {
  world_.tally["deposed commit"] += epoch_ != site_.epoch ? 1 : 0;
  if (epoch_ != site_.epoch || world_.Mishap(60)) return Die();
  const Status written = site_.database->Transaction([&]() -> Status {
    for (const Batch& batch : uncommitted_)
      RETURN_IF_REFUSED(store::WriteChanges(*site_.database, batch.changes));
    return {};
  });
  if (!written.ok()) return site_.judge.Fail("store: " + written.refusal().ToString());
  std::vector<Batch> batches = std::exchange(uncommitted_, {});
  for (const Batch& batch : batches) site_.judge.Committed(batch.changes);
  for (Batch& batch : batches) {
    if (world_.Mishap(80)) {
      ++world_.tally["crash after a commit"];
      return Die();
    }
    CarryOut(batch);
  }
}

void Controller::CarryOut(Batch& batch) {
  for (const auto& [stream, order] : batch.orders) stream->Send(order);
  if (batch.then) batch.then();
}

void Controller::Accept(const std::shared_ptr<Stream>& stream) {
  accepted_.push_back(stream);
  const auto node = std::make_shared<std::string>();
  stream->controller.hear = [this, weak = std::weak_ptr(stream), node](const auto& message) {
    Hear(weak.lock(), *node, message);
  };
  stream->controller.on_break = [this, own = stream.get(), node] {
    const auto found = attached_.find(*node);
    if (found == attached_.end() || found->second.get() != own) return;
    Turn([&](core::State& state) { core::Disconnect(state, *node); });
    attached_.erase(*node);
  };
}

void Controller::Hear(const std::shared_ptr<Stream>& stream, std::string& node,
                      const v1::NodeMessage& message) {
  if (const auto found = attached_.find(node); found != attached_.end() && found->second == stream)
    return Turn([&](core::State& state) { core::Receive(state, node, message); });
  if (!node.empty() || !message.has_registration()) return;
  node = message.registration().node();
  // What has come due goes to the stream that the node had.
  Turn([](core::State&) {});
  if (const auto former = std::exchange(attached_[node], stream)) former->Break(50ms);
  Turn([&](core::State& state) { INVARIANT(core::Register(state, message.registration()).ok()); });
}

}  // namespace sluice::simulation
