// A working copy of the controller's accounts, which remembers what was done to it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sluice/v1/account_service.pb.h"

namespace sluice::cli::accounts {

using Names = std::vector<std::string>;

// Of the account at the top of each cluster's tree, and of the user in it.
inline constexpr char kRoot[] = "root";

struct AssociationKey {
  std::string cluster;
  std::string account;
  std::string user;
  std::string partition;

  auto operator<=>(const AssociationKey&) const = default;
};

AssociationKey KeyOf(const v1::Association& association);
template <typename Record>
std::string KeyOf(const Record& record) {
  return record.name();
}

// The records of one kind.
template <typename Record>
class Shelf {
 public:
  using Key = decltype(KeyOf(std::declval<const Record&>()));
  using List = google::protobuf::RepeatedPtrField<Record>;

  // Takes the records out of the list.
  explicit Shelf(List& list) {
    for (Record& record : list) {
      Key key = KeyOf(record);
      records_.emplace_hint(records_.end(), std::move(key), std::move(record));
    }
  }

  const std::map<Key, Record>& all() const { return records_; }

  const Record* Find(const Key& key) const {
    const auto found = records_.find(key);
    return found == records_.end() ? nullptr : &found->second;
  }

  // Requires that there is such a record.
  Record& Edit(const Key& key) {
    if (touched_.insert(key).second) order_.push_back(key);
    return records_.at(key);
  }

  Record& Put(Record record) {
    const Key key = KeyOf(record);
    records_.insert_or_assign(key, std::move(record));
    return Edit(key);
  }

  // A reference to the record stays valid.
  void Remove(const Key& key) { removed_.insert(records_.extract(key)); }

  // Records are put in the order in which they were first touched, which is that of their new ids.
  void Export(List& remove, List& put) const {
    for (const auto& [key, record] : removed_) {
      if (!records_.contains(key)) *remove.Add() = record;
    }
    for (const Key& key : order_) {
      if (const Record* record = Find(key)) *put.Add() = *record;
    }
  }

 private:
  std::map<Key, Record> records_;
  std::map<Key, Record> removed_;
  std::set<Key> touched_;
  std::vector<Key> order_;
};

// An association in its cluster's tree.
struct Place {
  const v1::Association* association;
  // Those below it have numbers between these two.
  uint32_t left = 0;
  uint32_t right = 0;
};

class Ledger {
 public:
  explicit Ledger(v1::AccountListing listing);

  // As it came, but without its records.
  const v1::AccountListing& listing() const { return listing_; }

  // By cluster; then an account, its users, and its sub-accounts.
  std::vector<Place> Tree() const;

  // That of a user's account, or of an account's parent. Null for a root, or if it is hidden.
  const v1::Association* Above(const v1::Association& association) const;

  // Whether it is of `account` or somewhere below it.
  bool IsWithin(const v1::Association& association, const std::string& account) const;

  // Whether the user has an association with the account, for any partition.
  bool IsMember(const std::string& cluster, const std::string& account,
                const std::string& user) const;

  // Empty ones if there is no such user.
  const v1::UserEntry::Defaults& DefaultsOf(const std::string& user,
                                            const std::string& cluster) const;

  std::vector<const v1::Qos*> QosById() const;

  // Users' names are in lower case, unless the system or the ledger has this one as it is written.
  std::string UserNamed(const std::string& name) const;

  // Each of these makes what is missing of a record, with the usual values, and returns it to be
  // edited. A cluster comes with its root associations, and an association becomes its user's
  // default if there is none.
  v1::ClusterEntry& EnsureCluster(const std::string& name);
  v1::Account& EnsureAccount(const std::string& name, const std::string& parent);
  v1::UserEntry& EnsureUser(const std::string& name);
  v1::Qos& EnsureQos(const std::string& name);
  v1::Association& EnsureAssociation(const AssociationKey& key, const std::string& parent = "");

  // Also clears the default accounts that this leaves without an association.
  void RemoveAssociations(const std::vector<const v1::Association*>& doomed);

  v1::AccountChange Change() const;

  Shelf<v1::ClusterEntry> clusters;
  Shelf<v1::Account> accounts;
  Shelf<v1::UserEntry> users;
  Shelf<v1::Association> associations;
  Shelf<v1::Qos> qos;

 private:
  v1::AccountListing listing_;
};

}  // namespace sluice::cli::accounts
