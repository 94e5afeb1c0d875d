// The accounts as they bear on jobs. All of this is derived anew when they or the partitions
// change.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ctld/accounts/fair_share.h"
#include "ctld/accounts/limit_kinds.h"
#include "ctld/accounts/revision.h"
#include "ctld/accounts/wholeness.h"
#include "ctld/core/state.h"

namespace sluice::core {

// A limit that applies to a job.
struct Rule {
  const accounts::LimitKind* kind = nullptr;
  size_t dimension = kJobsDimension;
  int64_t value = 0;
  // Null for a limit on one job.
  Meter* meter = nullptr;
  std::string name;
  std::string owner;
  std::string reason;
};

// What holds for the jobs of one association in one QOS and one partition.
struct Regime {
  // Each is null if there is none.
  const v1::Association* association = nullptr;
  const v1::Qos* qos = nullptr;
  const v1::Qos* partition_qos = nullptr;
  // With a record of their own first, and then those that only add up. None without an association.
  std::vector<Meter*> meters;
  size_t own_meters = 0;
  // In the order in which they are tried. None unless limits are enforced.
  std::vector<Rule> rules;

  bool Has(v1::Qos::Flag flag) const {
    return accounts::HasFlag(qos, flag) || accounts::HasFlag(partition_qos, flag);
  }
  double usage_factor() const {
    return qos != nullptr && qos->has_usage_factor() ? qos->usage_factor() : 1;
  }
  const Rule* Find(v1::Limit::Kind kind, size_t dimension = kJobsDimension) const;
};

// What is stored, and what must outlast a rebuild.
struct AccountingRecords {
  std::shared_ptr<const accounts::Book> book;
  uint64_t version = 1;
  accounts::LastIds last_ids;
  Time charged_until;
  Time last_reset;
};

struct Accounting : AccountingRecords {
  // By dimension, with the cluster's amount of each.
  std::vector<std::pair<std::string, int64_t>> tres;
  // By `Meter::record`, and for the users and accounts within a QOS by a longer name.
  std::unordered_map<std::string, Meter> meters;
  std::vector<Meter*> with_places;
  std::map<std::tuple<const v1::Association*, const v1::Qos*, const Partition*>, Regime> regimes;
  std::map<std::string, accounts::PreemptClass> preempt_classes;
  uint32_t highest_qos_priority = 0;
  uint32_t highest_association_priority = 0;
  // From the latest calculation: each association's usage then, and what followed from it.
  std::unordered_map<const v1::Association*, std::pair<double, accounts::FairShare>> shares;
  Time wake = sched::kNever;

  std::optional<size_t> DimensionOf(std::string_view name) const;
  Meter& MeterOf(const v1::Association& association);
  Meter& MeterOf(const v1::Qos& qos, std::string_view within = "");
};

inline const accounts::Book& BookOf(const State& state) { return *state.book; }

inline bool UsesFairTree(const PrioritySettings& settings) {
  return !settings.flags.Has("NO_FAIR_TREE") && !settings.flags.Has("DEPTH_OBLIVIOUS");
}

// Goes by the job's user, account and QOS. Valid until the accounts are next installed.
const Regime& RegimeOf(const State& state, const v1::JobSpec& spec, const Partition* partition);
const Regime& RegimeOf(const State& state, const PackedSpec& spec, const Partition* partition);
// In the partition that it runs in, or else the first in which it has an association.
const Regime& RegimeOf(const State& state, const JobRecord& job);

Amounts AmountsOf(const State& state, const google::protobuf::RepeatedPtrField<v1::Tres>& tres);

}  // namespace sluice::core
