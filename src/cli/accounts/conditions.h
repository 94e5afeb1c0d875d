// What a command says about which records it means.
#pragma once

#include <map>

#include "cli/accounts/words.h"

namespace sluice::cli::accounts {

// clang-format off
enum class By : uint8_t {
  kAccounts, kActions, kActors, kAdminLevels, kClassifications, kClusters, kDefaultAccounts,
  kDefaultQos, kDefaultWckeys, kDescriptions, kEnd, kEventKinds, kFlags, kIds, kMaxCpus, kMinCpus,
  kNames, kNodes, kOrganizations, kParents, kPartitions, kPreemptModes, kQosNames, kReasons, kStart,
  kStates, kTypes, kUsers, kWckeys,
  // What Slurm can go by, and Sluice does not record.
  kLacking,
  // The rest say how to list the records, and all but the first are words by themselves.
  kFormat, kAllClusters, kAllTime, kOnlyDefaults, kTree, kWithAssociations, kWithCoordinators,
  kWithDeleted, kWithFederation, kWithRawQos, kWithSubAccounts, kWithoutLimits, kWithoutParentInfo,
  kWithoutParentLimits,
};
// clang-format on

class Conditions {
 public:
  // A word by itself that means nothing else is the name of an `entity`.
  Verdict Read(Entity entity, std::span<const Term> terms);
  Verdict Read(Entity entity, Words words);

  void Add(By key, const Term& term);

  bool Has(By key) const { return given_.contains(key); }
  // Whether any of them picks records.
  bool Narrows() const { return !given_.empty() && given_.begin()->first < By::kFormat; }
  // Whether any but those on the name of an account or a user picks associations.
  bool NarrowsAssociations(Entity entity) const;

  const Names& Of(By key) const;
  Names InLowerCase(By key) const;

  // Whether there is no such condition, or it has the value in any case. One without items has the
  // empty value.
  bool Admit(By key, std::string_view value) const;
  template <typename List>
  bool AdmitAny(By key, const List& values) const {
    return !Has(key) || std::any_of(values.begin(), values.end(),
                                    [&](const std::string& value) { return Admit(key, value); });
  }

  // Leaves `time` alone if there is no such condition.
  Verdict ReadTime(By key, int64_t& time) const;

  // In the order of the tree.
  std::vector<Place> Associations(const Ledger& ledger) const;
  // These go by the records themselves, and not by their associations.
  std::vector<const v1::Account*> Accounts(const Ledger& ledger) const;
  std::vector<const v1::UserEntry*> Users(const Ledger& ledger) const;
  std::vector<const v1::ClusterEntry*> Clusters(const Ledger& ledger) const;
  std::vector<const v1::Qos*> Qos(const Ledger& ledger) const;

 private:
  bool Admit(const Ledger& ledger, const v1::Association& association) const;
  bool Admit(const v1::Account& account) const;
  bool Admit(const v1::UserEntry& user) const;

  struct Values {
    Names items;
    // The same and the whole of each value, which may be a text with commas in it.
    std::set<std::string> in_lower_case;
  };
  std::map<By, Values> given_;
};

// Whether a key of `add` says where an `entity` goes, and as what.
std::optional<By> PlacingKey(Entity entity, const Term& term);

}  // namespace sluice::cli::accounts
