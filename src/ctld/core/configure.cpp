#include "ctld/core/configure.h"

#include "common/base/strings.h"
#include "ctld/core/account_setup.h"
#include "ctld/core/allocation.h"
#include "ctld/core/attendance.h"
#include "ctld/core/controller_prolog.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/job_timers.h"
#include "ctld/core/journal.h"
#include "ctld/core/node_health.h"
#include "ctld/core/orders.h"
#include "ctld/core/partition_admin.h"
#include "ctld/core/queueing.h"
#include "ctld/core/reservation_upkeep.h"
#include "ctld/core/roster.h"
#include "ctld/core/topology.h"
#include "ctld/core/triggers.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

// State= in slurm.conf acts when it changes, and scontrol has the last word until it does.
void ApplyConfiguredState(State& state, NodeIndex index) {
  using Configured = NodeConfig::State;
  Node& node = state.inventory.nodes[index];
  const Configured configured = node.config->state;
  if (node.record.configured_state() == static_cast<uint32_t>(configured)) return;
  node.record.set_configured_state(static_cast<uint32_t>(configured));
  node.record.set_future(configured == Configured::kFuture);
  const NodeReason reason{node.config->reason.empty() ? "Set in slurm.conf" : node.config->reason,
                          state.slurm_uid};
  if (configured == Configured::kDown) MarkDown(state, index, reason);
  if (configured == Configured::kDrain || configured == Configured::kFail) {
    configured == Configured::kDrain ? node.record.set_drain(true) : node.record.set_fail(true);
    SetReason(state, node, reason);
  }
  SaveNode(state, index);
}

void BuildLedger(State& state) {
  std::vector<sched::NodeType> types;
  for (const Node& node : state.inventory.nodes)
    types.push_back(state.inventory.TypeOf(*node.config));
  std::vector<int64_t> licenses;
  for (const auto& [name, pool] : state.inventory.licenses) licenses.push_back(pool.total);
  state.planner.reset();
  state.ledger = std::make_unique<sched::Ledger>(types, licenses);
  state.switches = BuildSwitches(*state.config, state.inventory);
  state.ledger->SetSwitches(state.switches);
}

// Derives from the jobs and the nodes' records everything that depends on the configuration.
void Install(State& state, std::unique_ptr<const Config> config, Inventory inventory,
             const StoredAccounts& accounts) {
  state.inventory = std::move(inventory);
  state.config = std::move(config);
  state.config_time = state.now;
  state.inventory.IndexFeatures();
  state.timers = {{state.now + PingInterval(state.settings()), Timer::Kind::kPing},
                  {state.now + Duration{1}, Timer::Kind::kPriorities}};
  state.reservation_wake = sched::kNever;
  BuildLedger(state);
  InstallReservations(state);
  InstallAccounts(state, accounts);
  RecordClusterSize(state);
  for (auto& [id, job] : state.jobs) {
    job.wake = sched::kNever;
    RestoreHolds(state, job);
    ArmTimer(state, job);
  }
  RebuildQueue(state);
  InstallTriggers(state);
  for (const NodeIndex index : state.inventory.all) {
    state.inventory.nodes[index].wake = sched::kNever;
    RefreshNode(state, index);
    ApplyConfiguredState(state, index);
  }
}

void RestoreRecords(State& state, const Config& config, const Snapshot& snapshot,
                    Inventory& inventory) {
  for (const auto& [key, value] : snapshot.records) {
    const auto& [kind, name] = key;
    if (kind == RecordKind::kPartitions) RestorePartitions(config, value, inventory);
    if (const auto node = kind == RecordKind::kNode ? inventory.FindNode(name) : std::nullopt) {
      inventory.nodes[*node].record.ParseFromString(value);
    }
    if (kind == RecordKind::kReservation)
      state.reservations.emplace_back().record.ParseFromString(value);
    if (records::Counter counter;
        key == RecordKey{RecordKind::kCounter, "reservation"} && counter.ParseFromString(value)) {
      state.last_reservation = counter.last();
    }
    if (records::UserRecord user; kind == RecordKind::kUser && user.ParseFromString(value)) {
      state.groups_of_user[ParseNumber<uid_t>(name).value_or(0)].assign(user.groups().begin(),
                                                                        user.groups().end());
    }
  }
}

void RestoreJobs(State& state, Snapshot& snapshot) {
  for (auto& [id, fate] : snapshot.arrays) state.arrays[id].fate = std::move(fate);
  // The jobs take over the memory of their records.
  for (; !snapshot.jobs.empty(); snapshot.jobs.pop_front()) {
    const Job& job = Enroll(state, std::move(snapshot.jobs.front()));
    if (job.IsPending() && !job.notes.conditions().empty()) state.to_reconsider.insert(job.id);
  }
  state.last_job = std::max(state.last_job, snapshot.last_job);
  state.receipts.reserve(snapshot.receipts.size());
  for (Receipt& receipt : snapshot.receipts) {
    const Receipt& kept = state.receipt_order.emplace_back(std::move(receipt));
    state.receipts.emplace(kept.key, kept.job);
  }
}

Status CheckNoJobIsLost(const State& state, const Inventory& next) {
  for (const NodeIndex index : state.inventory.all) {
    const std::string& name = state.inventory.nodes[index].name();
    if (const std::vector<JobId> jobs = JobsOn(state, index);
        !jobs.empty() && !next.FindNode(name)) {
      return Refusal(Error::kInvalidConfig,
                     fmt::format("node {} is gone from slurm.conf, but job {} runs on it", name,
                                 jobs.front()))
          .Hint("drain the node, and remove it once its jobs have ended");
    }
  }
  return {};
}

void Replace(State& state, std::unique_ptr<const Config> config, Inventory inventory) {
  ChargeRunningJobs(state);
  for (const Node& node : state.inventory.nodes) {
    if (!inventory.FindNode(node.name())) RecordEndOfNode(state, node);
  }
  for (Node& node : inventory.nodes) {
    const NodeConfig* own = node.config;
    if (const std::optional<NodeIndex> known = state.inventory.FindNode(node.name())) {
      node = std::move(state.inventory.nodes[*known]);
    } else {
      node.last_heard = state.now;
    }
    node.config = own;
  }
  Install(state, std::move(config), std::move(inventory), CurrentAccounts(state));
}

}  // namespace

Result<std::unique_ptr<State>> Restore(Config config, Snapshot snapshot, uid_t slurm_uid,
                                       Time now) {
  auto owned = std::make_unique<const Config>(std::move(config));
  ASSIGN_OR_RETURN(Inventory inventory, Inventory::Create(*owned));
  auto state = std::make_unique<State>();
  state->now = state->boot_time = now;
  state->store_id = snapshot.store_id;
  state->slurm_uid = slurm_uid;
  state->last_event = snapshot.last_event;
  for (Node& node : inventory.nodes) node.last_heard = now;
  RestoreRecords(*state, *owned, snapshot, inventory);
  RestoreTriggers(*state, snapshot);
  RestoreJobs(*state, snapshot);
  ASSIGN_OR_RETURN(const StoredAccounts accounts,
                   ReadAccounts(*state, owned->settings.cluster_name, snapshot.records));
  Install(*state, std::move(owned), std::move(inventory), accounts);
  AwaitAttendance(*state);

  const bool from_backup = snapshot.records.contains(kRestoredMark);
  if (from_backup) state->Erase(kRestoredMark.first, kRestoredMark.second);
  for (auto& [id, job] : state->jobs) {
    // It may have finished since, or may still be running, so it must not start again unasked.
    if (from_backup && job.IsActive())
      HoldJob(job, v1::JobStatus::HOLD_USER, "restored from a backup");
    // Requeueing the job, when its last share goes, empties `nodes`.
    for (int share = 0; std::cmp_less(share, job.nodes.size()); ++share) {
      if ((from_backup || job.nodes[share] == kNoNode) && !job.status.shares(share).released()) {
        LoseShare(*state, job, share,
                  from_backup ? "the store was restored from a backup"
                              : "the node is no longer in slurm.conf");
      }
    }
    ResumeControllerProlog(*state, job);
  }
  TriggerOnController(*state, v1::Trigger::EVENT_CONTROLLER_UP);
  return state;
}

Status ChangeNodes(State& state, Config config) {
  auto owned = std::make_unique<const Config>(std::move(config));
  ASSIGN_OR_RETURN(Inventory inventory, Inventory::Create(*owned));
  RETURN_IF_REFUSED(CheckNoJobIsLost(state, inventory));
  RETURN_IF_REFUSED(CarryOverPartitions(state, inventory));
  Replace(state, std::move(owned), std::move(inventory));
  return {};
}

Status Reconfigure(State& state, Config config) {
  auto owned = std::make_unique<const Config>(std::move(config));
  ASSIGN_OR_RETURN(Inventory inventory, Inventory::Create(*owned));
  RETURN_IF_REFUSED(CheckNoJobIsLost(state, inventory));
  ForgetOverrides(state);
  Replace(state, std::move(owned), std::move(inventory));
  TriggerOnController(state, v1::Trigger::EVENT_RECONFIG);

  v1::NodeOrder order;
  order.mutable_reconfigure();
  for (const Node& node : state.inventory.nodes) Send(state, node, order);
  state.Log("the configuration was read again");
  return {};
}

void ForgetOverrides(State& state) {
  state.Erase(RecordKind::kPartitions, "");
  for (Node& node : state.inventory.nodes) {
    if (!node.record.has_overrides()) continue;
    node.record.clear_overrides();
    state.Save(RecordKind::kNode, node.name(), node.record);
  }
}

}  // namespace sluice::core
