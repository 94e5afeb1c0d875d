#include "ctld/core/account_setup.h"

#include <ranges>

#include "common/base/strings.h"
#include "ctld/core/allocation.h"
#include "ctld/core/limits.h"
#include "ctld/core/queueing.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

constexpr const char* kVersionCounter = "accounts";
constexpr const char* kAssociationCounter = "association";
constexpr const char* kQosCounter = "qos";

void SaveCounter(State& state, const char* name, uint64_t last) {
  records::Counter counter;
  counter.set_last(last);
  state.Save(RecordKind::kCounter, name, counter);
}

template <typename Record>
void SaveRecord(State& state, RecordKind kind, const Record& record) {
  state.effects.changes.records[{kind, accounts::KeyOf(record)}] = accounts::StoredForm(record);
}

template <typename Record>
void SaveAll(State& state, RecordKind kind, const std::vector<accounts::Difference<Record>>& all) {
  for (const auto& [before, after] : all) {
    after != nullptr ? SaveRecord(state, kind, *after)
                     : state.Erase(kind, accounts::KeyOf(*before));
  }
}

v1::AccountRecords SaveFirstRecords(State& state, const std::string& cluster) {
  v1::AccountRecords first = accounts::Book::FirstRecords(cluster);
  SaveRecord(state, RecordKind::kCluster, first.clusters(0));
  SaveRecord(state, RecordKind::kAccount, first.accounts(0));
  SaveRecord(state, RecordKind::kUserEntry, first.users(0));
  SaveRecord(state, RecordKind::kQos, first.qos(0));
  for (const v1::Association& one : first.associations())
    SaveRecord(state, RecordKind::kAssociation, one);
  return first;
}

std::vector<std::pair<std::string, int64_t>> TrackedTres(const State& state) {
  const Inventory& inventory = state.inventory;
  v1::PartitionSpec everything;
  everything.set_nodes(inventory.Fold(inventory.all));
  TresList totals = inventory.MakePartition(everything)->tres;
  for (const auto& [name, pool] : inventory.licenses)
    AddTres(totals, "license/" + name, pool.total);

  std::vector<std::string_view> names = {"",        "cpu",     "mem",  "energy", "node",
                                         "billing", "fs/disk", "vmem", "pages"};
  for (const std::string_view name : SplitList(state.settings().accounting_storage_tres.text())) {
    if (std::ranges::none_of(names, std::bind_front(&EqualsIgnoringCase, name)))
      names.push_back(name);
  }
  // Slurm lists these two wherever GPUs are tracked.
  for (const std::string_view name : {"gres/gpumem", "gres/gpuutil"}) {
    if (state.settings().accounting_storage_tres.Has("gres/gpu") &&
        std::ranges::count(names, name) == 0)
      names.push_back(name);
  }
  std::vector<std::pair<std::string, int64_t>> tres;
  for (const std::string_view name : names) {
    const auto total = std::ranges::find_if(
        totals, [&](const v1::Tres& one) { return EqualsIgnoringCase(one.name(), name); });
    tres.emplace_back(ToLower(name), total == totals.end() ? 0 : total->count());
  }
  return tres;
}

void LoadMeter(const State& state, const StoredAccounts& stored, Meter& meter) {
  for (auto [entry, end] = stored.usage.equal_range(meter.record); entry != end; ++entry)
    AddUsage(state, entry->second, meter);
  for (Meter::Dimension& dimension : meter.dimensions) dimension.used += dimension.own;
}

}  // namespace

Result<StoredAccounts> ReadAccounts(State& state, const std::string& cluster,
                                    const std::map<RecordKey, std::string>& records) {
  StoredAccounts stored;
  v1::AccountRecords all;
  records::UsageClock clock;
  clock.set_charged_until(ToUnix(state.now));
  clock.set_last_reset(ToUnix(state.now));
  std::map<std::string, records::Counter> counters;
  for (const auto& [key, value] : records) {
    const auto& [kind, name] = key;
    google::protobuf::MessageLite* record = nullptr;
    if (kind == RecordKind::kCluster) record = all.add_clusters();
    if (kind == RecordKind::kAccount) record = all.add_accounts();
    if (kind == RecordKind::kUserEntry) record = all.add_users();
    if (kind == RecordKind::kAssociation) record = all.add_associations();
    if (kind == RecordKind::kQos) record = all.add_qos();
    if (kind == RecordKind::kUsage) record = &stored.usage.insert({name, {}})->second;
    if (kind == RecordKind::kUsageClock) record = &clock;
    if (kind == RecordKind::kCounter) record = &counters[name];
    if (record != nullptr && !record->ParseFromString(value))
      return Failure("the store's record of {} \"{}\" is damaged", record->GetTypeName(), name);
  }
  if (all.clusters().empty()) {
    all = SaveFirstRecords(state, cluster);
    state.Save(RecordKind::kUsageClock, "", clock);
    SaveCounter(state, kAssociationCounter, all.associations_size());
    SaveCounter(state, kQosCounter, all.qos_size());
    counters[kAssociationCounter].set_last(all.associations_size());
    counters[kQosCounter].set_last(all.qos_size());
  }
  ASSIGN_OR_RETURN(stored.book, accounts::Book::Create(std::move(all), cluster));
  stored.version = std::max<uint64_t>(counters[kVersionCounter].last(), 1);
  stored.last_ids = {static_cast<uint32_t>(counters[kAssociationCounter].last()),
                     static_cast<uint32_t>(counters[kQosCounter].last())};
  stored.charged_until = FromUnix(clock.charged_until());
  stored.last_reset = FromUnix(clock.last_reset());
  return stored;
}

StoredAccounts CurrentAccounts(const State& state) {
  const Accounting& accounting = *state.accounting;
  StoredAccounts stored{accounting};
  for (const auto& [name, meter] : accounting.meters) {
    if (meter.dimensions[kJobsDimension].own > 0)
      stored.usage.emplace(name, UsageOf(accounting, meter));
  }
  return stored;
}

void InstallAccounts(State& state, const StoredAccounts& stored) {
  if (state.accounting) state.timers.erase({state.accounting->wake, Timer::Kind::kBudgets});
  for (auto& [id, job] : state.jobs) job.tally = {};
  state.accounting = std::make_shared<Accounting>(Accounting{stored});
  state.book = stored.book;
  Accounting& accounting = *state.accounting;
  const accounts::Book& book = *stored.book;
  accounting.tres = TrackedTres(state);
  accounting.preempt_classes = *accounts::ClassifyForPreemption(book);
  for (const v1::Qos& qos : book.records().qos()) {
    accounting.highest_qos_priority = std::max(accounting.highest_qos_priority, qos.priority());
    LoadMeter(state, stored, accounting.MeterOf(qos));
  }
  // Backwards, so that children come before their parent.
  for (const v1::Association& one : std::views::reverse(book.records().associations())) {
    if (one.cluster() != book.cluster()) continue;
    accounting.highest_association_priority =
        std::max(accounting.highest_association_priority, one.effective().priority());
    Meter& meter = accounting.MeterOf(one);
    LoadMeter(state, stored, meter);
    const v1::Association* parent = book.ParentOf(one);
    if (parent == nullptr) continue;
    Meter& above = accounting.MeterOf(*parent);
    for (size_t d = 0; d < meter.dimensions.size(); ++d)
      above.dimensions[d].used += meter.dimensions[d].used;
  }
  RecalculateFairShare(state);
  state.SetTimer(Timer::Kind::kBudgets, 0, accounting.wake, state.now + Duration{1});
}

void ReinstallAccounts(State& state, const StoredAccounts& stored) {
  InstallAccounts(state, stored);
  for (auto& [id, job] : state.jobs) {
    if (!job.IsPending() && !job.IsDone()) SyncHolds(state, job);
  }
  RebuildQueue(state);
}

void SaveRevision(State& state, const accounts::Revision& revision, uint64_t version) {
  SaveAll(state, RecordKind::kCluster, revision.clusters);
  SaveAll(state, RecordKind::kAccount, revision.accounts);
  SaveAll(state, RecordKind::kUserEntry, revision.users);
  SaveAll(state, RecordKind::kAssociation, revision.associations);
  SaveAll(state, RecordKind::kQos, revision.qos);
  SaveCounter(state, kVersionCounter, version);
  SaveCounter(state, kAssociationCounter, revision.last_ids.association);
  SaveCounter(state, kQosCounter, revision.last_ids.qos);
}

}  // namespace sluice::core
