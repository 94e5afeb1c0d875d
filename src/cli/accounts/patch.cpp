#include "cli/accounts/patch.h"

#include "cli/accounts/enumerations.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

using NameList = google::protobuf::RepeatedPtrField<std::string>;

bool IsSigned(const std::string& item) { return item.starts_with('+') || item.starts_with('-'); }

bool Replaces(const Names& changes) { return changes.empty() || !IsSigned(changes.front()); }

template <typename List, typename Convert = std::identity>
void ChangeList(const Names& changes, List& list, const Convert& convert = {}) {
  if (Replaces(changes)) list.Clear();
  for (const std::string& change : changes) {
    typename List::value_type item = convert(change.substr(IsSigned(change) ? 1 : 0));
    Erase(list, item);
    if (!change.starts_with('-')) list.Add(std::move(item));
  }
}

void ChangeQos(const Names& changes, v1::AssociationRules& rules) {
  NameList& list = *rules.mutable_qos();
  if (Replaces(changes) || ReplacesInherited(rules)) {
    ChangeList(changes, list);
    // An empty list inherits, which must not bring back what was just taken away.
    if (Replaces(changes) || !list.empty()) return;
  }
  for (const std::string& change : changes) {
    Erase(list, '+' + change.substr(1));
    Erase(list, '-' + change.substr(1));
    *list.Add() = change;
  }
}

// For a field that may be absent.
template <typename Record, typename Field, typename Value>
void SetOrClear(Record& record, void (Record::*set)(Field), void (Record::*clear)(),
                const std::optional<Value>& value) {
  if (!value) return;
  if (*value == kCleared) {
    (record.*clear)();
  } else {
    (record.*set)(static_cast<Field>(*value));
  }
}

}  // namespace

bool ReplacesInherited(const v1::AssociationRules& rules) {
  return !std::ranges::all_of(rules.qos(), IsSigned);
}

bool Patch::SetsAssociation() const {
  return !limits.empty() || priority || shares || qos || default_qos || default_partitions ||
         comment || parent;
}

void Patch::ApplyTo(v1::Association& association) const {
  using Rules = v1::AssociationRules;
  Rules& rules = *association.mutable_rules();
  ApplyLimits(limits, *rules.mutable_limits());
  SetOrClear(rules, &Rules::set_priority, &Rules::clear_priority, priority);
  if (qos) ChangeQos(*qos, rules);
  if (default_qos) rules.set_default_qos(*default_qos);
  if (default_partitions) rules.set_default_partitions(*default_partitions);
  if (comment) association.set_comment(*comment);
  if (shares) {
    association.set_uses_parent_share(shares == kParentShares);
    association.set_shares(shares == kParentShares || shares == kCleared ? 1 : *shares);
  }
}

void Patch::ApplyTo(v1::Account& account) const {
  if (description) account.set_description(*description);
  if (organization) account.set_organization(*organization);
}

void Patch::ApplyTo(v1::ClusterEntry& cluster) const {
  if (classification) cluster.set_classification(*classification);
  if (!features) return;
  NameList list;
  for (std::string& feature : Items(cluster.features())) list.Add(std::move(feature));
  ChangeList(*features, list);
  cluster.set_features(Join(list));
}

void Patch::ApplyTo(v1::Qos& entry) const {
  using Q = v1::Qos;
  ApplyLimits(limits, *entry.mutable_limits());
  // The first QOS of a cluster is described with capitals, and loading a dump is not to change it.
  if (description && description != ToLower(entry.description())) {
    entry.set_description(*description);
  }
  if (flags) {
    ChangeList(*flags, *entry.mutable_flags(),
               [](const std::string& name) { return int{*ParseQosFlag(name)}; });
  }
  if (preempt) ChangeList(*preempt, *entry.mutable_preempt());
  if (preempt_mode) entry.set_preempt_mode(*preempt_mode);
  SetOrClear(entry, &Q::set_priority, &Q::clear_priority, priority);
  SetOrClear(entry, &Q::set_grace_seconds, &Q::clear_grace_seconds, grace_seconds);
  SetOrClear(entry, &Q::set_preempt_exempt_seconds, &Q::clear_preempt_exempt_seconds,
             exempt_seconds);
  SetOrClear(entry, &Q::set_usage_factor, &Q::clear_usage_factor, usage_factor);
  SetOrClear(entry, &Q::set_limit_factor, &Q::clear_limit_factor, limit_factor);
  SetOrClear(entry, &Q::set_usage_threshold, &Q::clear_usage_threshold, usage_threshold);
}

void Patch::ApplyTo(v1::UserEntry& user, const Names& clusters) const {
  if (admin_level) user.set_admin_level(*admin_level);
  Names keys = wckeys;
  if (default_wckey) keys.push_back(*default_wckey);
  if (!default_account && keys.empty()) return;
  for (const std::string& cluster : clusters) {
    v1::UserEntry::Defaults& defaults = (*user.mutable_clusters())[cluster];
    if (default_account) defaults.set_account(*default_account);
    if (default_wckey) defaults.set_wckey(*default_wckey);
    for (const std::string& key : keys) {
      if (!Contains(defaults.wckeys(), key)) defaults.add_wckeys(key);
      if (defaults.wckey().empty()) defaults.set_wckey(key);
    }
  }
}

}  // namespace sluice::cli::accounts
