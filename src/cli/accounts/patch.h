// What a command or a line of a dump sets.
#pragma once

#include <optional>

#include "cli/accounts/limits.h"

namespace sluice::cli::accounts {

// As a number of shares: Fairshare=parent. Dumps have it as this number.
inline constexpr int64_t kParentShares = INT32_MAX;

// What is absent stays as it is. A number may be kCleared. A list replaces the old one, or else all
// its items begin with "+" or "-".
struct Patch {
  // Of an association or a QOS.
  Limits limits;
  std::optional<int64_t> priority;
  bool resets_usage = false;

  // Of an association.
  std::optional<int64_t> shares;
  std::optional<Names> qos;
  std::optional<std::string> default_qos, default_partitions, comment, parent;

  // Of an account, and the first also of a QOS.
  std::optional<std::string> description, organization;

  // Of a cluster.
  std::optional<std::string> classification;
  std::optional<Names> features;

  // Of a user.
  std::optional<v1::UserEntry::AdminLevel> admin_level;
  std::optional<std::string> default_account, default_wckey, new_name;
  Names wckeys;

  // Of a QOS.
  std::optional<Names> flags, preempt;
  std::optional<v1::Qos::PreemptMode> preempt_mode;
  std::optional<int64_t> grace_seconds, exempt_seconds;
  std::optional<double> usage_factor, limit_factor, usage_threshold;

  // Adds one setting of an `entity`.
  Verdict Read(Entity entity, const Term& term, const Ledger& ledger);

  bool SetsAssociation() const;

  // An association's parent, and a user's name, are left to the caller.
  void ApplyTo(v1::Association& association) const;
  void ApplyTo(v1::Account& account) const;
  void ApplyTo(v1::ClusterEntry& cluster) const;
  void ApplyTo(v1::Qos& entry) const;
  void ApplyTo(v1::UserEntry& user, const Names& clusters) const;
};

// Whether a list of QOS stands by itself, or only changes the one that it inherits.
bool ReplacesInherited(const v1::AssociationRules& rules);

// The lines that say what is being set.
std::string AssociationSettings(const Patch& patch);
std::string ClusterSettings(const Patch& patch);
std::string QosSettings(const Patch& patch);
std::string UserSettings(const Patch& patch);

}  // namespace sluice::cli::accounts
