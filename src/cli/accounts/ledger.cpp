#include "cli/accounts/ledger.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/base/users.h"

namespace sluice::cli::accounts {
namespace {

constexpr char kUsualQos[] = "normal";

template <typename Record>
Record& Ensure(Shelf<Record>& shelf, const std::string& name, Record usual = {}) {
  if (shelf.Find(name) != nullptr) return shelf.Edit(name);
  usual.set_name(name);
  return shelf.Put(std::move(usual));
}

using Children = std::map<const v1::Association*, std::vector<const v1::Association*>>;

void Walk(const v1::Association* association, const Children& children, uint32_t& number,
          std::vector<Place>& places) {
  const size_t index = places.size();
  places.push_back({association, ++number});
  if (const auto found = children.find(association); found != children.end()) {
    for (const v1::Association* child : found->second) Walk(child, children, number, places);
  }
  places[index].right = ++number;
}

}  // namespace

AssociationKey KeyOf(const v1::Association& association) {
  return {association.cluster(), association.account(), association.user(),
          association.partition()};
}

Ledger::Ledger(v1::AccountListing listing)
    : clusters(*listing.mutable_records()->mutable_clusters()),
      accounts(*listing.mutable_records()->mutable_accounts()),
      users(*listing.mutable_records()->mutable_users()),
      associations(*listing.mutable_records()->mutable_associations()),
      qos(*listing.mutable_records()->mutable_qos()),
      listing_(std::move(listing)) {
  listing_.clear_records();
}

std::vector<Place> Ledger::Tree() const {
  Children children;
  std::vector<const v1::Association*> tops;
  for (const auto& [key, association] : associations.all()) {
    const v1::Association* above = Above(association);
    (above != nullptr ? children[above] : tops).push_back(&association);
  }
  for (auto& [above, below] : children) {
    std::ranges::stable_partition(below, [](auto* child) { return !child->user().empty(); });
  }
  std::vector<Place> places;
  std::map<std::string, uint32_t> numbers;
  for (const v1::Association* top : tops) Walk(top, children, numbers[top->cluster()], places);
  return places;
}

const v1::Association* Ledger::Above(const v1::Association& association) const {
  return associations.Find({association.cluster(), association.user().empty()
                                                       ? association.parent()
                                                       : association.account()});
}

bool Ledger::IsWithin(const v1::Association& association, const std::string& account) const {
  for (const v1::Association* step = &association; step != nullptr; step = Above(*step)) {
    if (step->account() == account) return true;
  }
  return false;
}

bool Ledger::IsMember(const std::string& cluster, const std::string& account,
                      const std::string& user) const {
  const auto next = associations.all().lower_bound({cluster, account, user});
  return next != associations.all().end() &&
         next->first == AssociationKey{cluster, account, user, next->first.partition};
}

const v1::UserEntry::Defaults& Ledger::DefaultsOf(const std::string& user,
                                                  const std::string& cluster) const {
  const v1::UserEntry* entry = users.Find(user);
  return entry != nullptr && entry->clusters().contains(cluster)
             ? entry->clusters().at(cluster)
             : v1::UserEntry::Defaults::default_instance();
}

std::vector<const v1::Qos*> Ledger::QosById() const {
  std::vector<const v1::Qos*> list;
  for (const auto& [name, entry] : qos.all()) list.push_back(&entry);
  std::ranges::stable_sort(list, {}, &v1::Qos::id);
  return list;
}

std::string Ledger::UserNamed(const std::string& name) const {
  const std::string lower = ToLower(name);
  if (lower == name || users.Find(name) != nullptr) return name;
  // A directory may answer to any case.
  const auto known = FindUser(name);
  return known ? known->name : lower;
}

v1::ClusterEntry& Ledger::EnsureCluster(const std::string& name) {
  if (clusters.Find(name) == nullptr) {
    v1::Association& root = EnsureAssociation({name, kRoot});
    if (qos.Find(kUsualQos) != nullptr) root.mutable_rules()->add_qos(kUsualQos);
    EnsureAssociation({name, kRoot, kRoot});
  }
  return Ensure(clusters, name);
}

v1::Account& Ledger::EnsureAccount(const std::string& name, const std::string& parent) {
  v1::Account usual;
  usual.set_description(name);
  usual.set_organization(parent == kRoot ? name : parent);
  return Ensure(accounts, name, std::move(usual));
}

v1::UserEntry& Ledger::EnsureUser(const std::string& name) { return Ensure(users, name); }

v1::Qos& Ledger::EnsureQos(const std::string& name) {
  v1::Qos usual;
  usual.set_description(name);
  return Ensure(qos, name, std::move(usual));
}

v1::Association& Ledger::EnsureAssociation(const AssociationKey& key, const std::string& parent) {
  if (associations.Find(key) != nullptr) return associations.Edit(key);
  if (!key.user.empty() && DefaultsOf(key.user, key.cluster).account().empty()) {
    (*EnsureUser(key.user).mutable_clusters())[key.cluster].set_account(key.account);
  }
  v1::Association association;
  association.set_cluster(key.cluster);
  association.set_account(key.account);
  association.set_user(key.user);
  association.set_partition(key.partition);
  association.set_parent(parent);
  association.set_shares(1);
  return associations.Put(std::move(association));
}

void Ledger::RemoveAssociations(const std::vector<const v1::Association*>& doomed) {
  for (const v1::Association* association : doomed) {
    const AssociationKey key = KeyOf(*association);
    associations.Remove(key);
    if (DefaultsOf(key.user, key.cluster).account() == key.account &&
        !IsMember(key.cluster, key.account, key.user)) {
      (*users.Edit(key.user).mutable_clusters())[key.cluster].clear_account();
    }
  }
}

v1::AccountChange Ledger::Change() const {
  v1::AccountChange change;
  change.set_version(listing_.version());
  v1::AccountRecords& remove = *change.mutable_remove();
  v1::AccountRecords& put = *change.mutable_put();
  clusters.Export(*remove.mutable_clusters(), *put.mutable_clusters());
  accounts.Export(*remove.mutable_accounts(), *put.mutable_accounts());
  users.Export(*remove.mutable_users(), *put.mutable_users());
  associations.Export(*remove.mutable_associations(), *put.mutable_associations());
  qos.Export(*remove.mutable_qos(), *put.mutable_qos());
  for (v1::Association& association : *put.mutable_associations()) association.clear_effective();
  return change;
}

}  // namespace sluice::cli::accounts
