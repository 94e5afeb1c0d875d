// The accounts at one moment: whole, in order and indexed. A book never changes, so threads share
// it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/result.h"
#include "sluice/v1/accounts.pb.h"

namespace sluice::accounts {

inline constexpr std::string_view kRootAccount = "root";
inline constexpr std::string_view kNormalQos = "normal";

// What tells a record from the others of its type.
std::string KeyOf(const v1::Association& association);
template <typename Record>
const std::string& KeyOf(const Record& record) {
  return record.name();
}

// "user alice in account physics", for messages.
std::string Label(const v1::Association& association);

bool HasFlag(const v1::Qos* qos, v1::Qos::Flag flag);

class Book {
 public:
  // Associations and QOS must have their ids. Refuses records that are not whole.
  static Result<std::shared_ptr<const Book>> Create(v1::AccountRecords records,
                                                    std::string cluster);

  // Those of a new cluster.
  static v1::AccountRecords FirstRecords(const std::string& cluster);

  // In the order of v1::AccountListing, so a parent comes before its children.
  const v1::AccountRecords& records() const { return records_; }
  const std::string& cluster() const { return cluster_; }

  // These give null for what is not there.
  const v1::Account* FindAccount(std::string_view name) const;
  const v1::UserEntry* FindUser(std::string_view name) const;
  const v1::Qos* FindQos(std::string_view name) const;
  const v1::Association* FindAssociation(const std::string& key) const;
  const v1::Association* ParentOf(const v1::Association& association) const;

  // On this cluster. One for the partition comes before one for any.
  const v1::Association* AssociationOf(const std::string& user, const std::string& account,
                                       const std::string& partition) const;
  // On this cluster, in the order of the tree.
  std::vector<const v1::Association*> AssociationsOf(std::string_view user) const;
  // The account, and those above it on this cluster.
  std::vector<std::string> Lineage(const std::string& account) const;
  // With all the accounts below them; sorted.
  std::vector<std::string> CoordinatedBy(const std::string& user) const;

 private:
  Status ArrangeTree();
  void IndexCoordinators();

  v1::AccountRecords records_;
  std::string cluster_;
  std::unordered_map<std::string, const v1::Association*> by_key_;
  std::unordered_map<const v1::Association*, const v1::Association*> parents_;
  std::map<std::string, std::vector<const v1::Association*>, std::less<>> by_user_;
  std::map<std::string, std::vector<std::string>> coordinated_;
};

}  // namespace sluice::accounts
