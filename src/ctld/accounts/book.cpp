#include "ctld/accounts/book.h"

#include <algorithm>
#include <set>

#include "ctld/accounts/limit_kinds.h"
#include "ctld/accounts/wholeness.h"

namespace sluice::accounts {
namespace {

using v1::Association;

std::string Key(std::string_view cluster, std::string_view account, std::string_view user = "",
                std::string_view partition = "") {
  return fmt::format("{}\n{}\n{}\n{}", cluster, account, user, partition);
}

template <typename Record, typename Projection>
void SortBy(google::protobuf::RepeatedPtrField<Record>& records, Projection key) {
  std::sort(records.pointer_begin(), records.pointer_end(),
            [&](const Record* a, const Record* b) { return key(*a) < key(*b); });
}

template <typename Record>
const Record* FindByName(const google::protobuf::RepeatedPtrField<Record>& sorted,
                         std::string_view name) {
  const auto found = std::partition_point(
      sorted.begin(), sorted.end(), [&](const Record& record) { return record.name() < name; });
  return found != sorted.end() && found->name() == name ? &*found : nullptr;
}

void Inherit(const v1::AssociationRules& parent, Association& association) {
  const v1::AssociationRules& own = association.rules();
  v1::AssociationRules& rules = *association.mutable_effective() = own;
  for (const v1::Limit& limit : parent.limits()) {
    const LimitKind* kind = FindKind(limit.kind());
    if (kind != nullptr && kind->IsInherited() &&
        FindLimit(own.limits(), limit.kind(), limit.tres()) == nullptr) {
      *rules.add_limits() = limit;
    }
  }
  if (own.default_qos().empty()) rules.set_default_qos(parent.default_qos());
  if (own.default_partitions().empty()) rules.set_default_partitions(parent.default_partitions());
  if (!own.has_priority() && parent.has_priority()) rules.set_priority(parent.priority());

  std::set<std::string> qos;
  for (const std::string& name : own.qos()) {
    if (!name.starts_with('+') && !name.starts_with('-')) qos.insert(name);
  }
  if (qos.empty()) qos.insert(parent.qos().begin(), parent.qos().end());
  for (const std::string& name : own.qos()) {
    if (name.starts_with('+')) qos.insert(name.substr(1));
    if (name.starts_with('-')) qos.erase(name.substr(1));
  }
  rules.mutable_qos()->Assign(qos.begin(), qos.end());
}

}  // namespace

std::string KeyOf(const Association& association) {
  return Key(association.cluster(), association.account(), association.user(),
             association.partition());
}

std::string Label(const Association& association) {
  if (association.user().empty()) return "account " + association.account();
  return fmt::format("user {} in account {}{}{}", association.user(), association.account(),
                     association.partition().empty() ? "" : " and partition ",
                     association.partition());
}

bool HasFlag(const v1::Qos* qos, v1::Qos::Flag flag) {
  return qos != nullptr && std::ranges::count(qos->flags(), flag) > 0;
}

Result<std::shared_ptr<const Book>> Book::Create(v1::AccountRecords records, std::string cluster) {
  const auto by_name = [](const auto& record) -> const std::string& { return record.name(); };
  SortBy(*records.mutable_clusters(), by_name);
  SortBy(*records.mutable_accounts(), by_name);
  SortBy(*records.mutable_users(), by_name);
  SortBy(*records.mutable_qos(), [](const v1::Qos& qos) { return qos.id(); });
  auto book = std::make_shared<Book>();
  book->records_ = std::move(records);
  book->cluster_ = std::move(cluster);
  RETURN_IF_REFUSED(book->ArrangeTree());
  RETURN_IF_REFUSED(CheckWhole(*book));
  book->IndexCoordinators();
  return {std::move(book)};
}

Status Book::ArrangeTree() {
  auto& all = *records_.mutable_associations();
  SortBy(all, [](const Association& one) {
    return std::make_tuple(std::cref(one.cluster()), one.user().empty(), std::cref(one.account()),
                           std::cref(one.user()), std::cref(one.partition()));
  });
  for (const Association& association : all) by_key_[KeyOf(association)] = &association;
  std::unordered_map<const Association*, std::vector<Association*>> children;
  for (Association& one : all) {
    const std::string& above = one.user().empty() ? one.parent() : one.account();
    const Association* parent = FindAssociation(Key(one.cluster(), above));
    const bool is_root = one.user().empty() && one.account() == kRootAccount;
    if (is_root ? !above.empty() : parent == nullptr) {
      return Refusal(Error::kInvalidRequest)
          .Hint("{} cannot be below \"{}\" on cluster {}", Label(one), above, one.cluster());
    }
    parents_[&one] = parent;
    children[parent].push_back(&one);
  }

  std::vector<Association*> order;
  for (std::vector<Association*> stack(children[nullptr].rbegin(), children[nullptr].rend());
       !stack.empty();) {
    Association* one = order.emplace_back(stack.back());
    stack.pop_back();
    const Association* parent = parents_[one];
    Inherit(parent != nullptr ? parent->effective() : v1::AssociationRules(), *one);
    if (!one->user().empty() && one->cluster() == cluster_) by_user_[one->user()].push_back(one);
    if (const auto below = children.find(one); below != children.end())
      stack.insert(stack.end(), below->second.rbegin(), below->second.rend());
  }
  if (std::ssize(order) != all.size())
    return Refusal(Error::kInvalidRequest).Hint("an account cannot be below itself");
  std::ranges::copy(order, all.pointer_begin());
  return {};
}

void Book::IndexCoordinators() {
  std::multimap<std::string_view, const std::string*> coordinators;
  for (const v1::UserEntry& user : records_.users()) {
    for (const std::string& account : user.coordinates())
      coordinators.emplace(account, &user.name());
  }
  if (coordinators.empty()) return;
  for (const v1::Account& account : records_.accounts()) {
    for (const std::string& above : Lineage(account.name())) {
      for (auto [entry, end] = coordinators.equal_range(above); entry != end; ++entry) {
        std::vector<std::string>& accounts = coordinated_[*entry->second];
        if (accounts.empty() || accounts.back() != account.name())
          accounts.push_back(account.name());
      }
    }
  }
}

v1::AccountRecords Book::FirstRecords(const std::string& cluster) {
  const std::string root(kRootAccount);
  v1::AccountRecords records;
  records.add_clusters()->set_name(cluster);
  v1::Account& account = *records.add_accounts();
  account.set_name(root);
  account.set_description("default root account");
  account.set_organization(root);
  v1::UserEntry& user = *records.add_users();
  user.set_name(root);
  user.set_admin_level(v1::UserEntry::ADMINISTRATOR);
  (*user.mutable_clusters())[cluster].set_account(root);
  v1::Qos& qos = *records.add_qos();
  qos.set_name(std::string(kNormalQos));
  qos.set_description("Normal QOS default");
  qos.set_id(1);
  for (const std::string& name : {std::string(), root}) {
    Association& association = *records.add_associations();
    association.set_cluster(cluster);
    association.set_account(root);
    association.set_user(name);
    association.set_shares(1);
    association.set_id(records.associations_size());
    if (name.empty()) association.mutable_rules()->add_qos(qos.name());
  }
  return records;
}

const v1::Account* Book::FindAccount(std::string_view name) const {
  return FindByName(records_.accounts(), name);
}

const v1::UserEntry* Book::FindUser(std::string_view name) const {
  return FindByName(records_.users(), name);
}

const v1::Qos* Book::FindQos(std::string_view name) const {
  const auto found = std::ranges::find(records_.qos(), name, &v1::Qos::name);
  return found == records_.qos().end() ? nullptr : &*found;
}

const Association* Book::FindAssociation(const std::string& key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? nullptr : found->second;
}

const Association* Book::ParentOf(const Association& association) const {
  return parents_.at(&association);
}

const Association* Book::AssociationOf(const std::string& user, const std::string& account,
                                       const std::string& partition) const {
  const auto own = by_user_.find(user);
  if (own == by_user_.end()) return nullptr;
  const Association* for_any = nullptr;
  for (const Association* association : own->second) {
    if (association->account() != account) continue;
    if (association->partition() == partition) return association;
    if (association->partition().empty()) for_any = association;
  }
  return for_any;
}

std::vector<const Association*> Book::AssociationsOf(std::string_view user) const {
  const auto own = by_user_.find(user);
  return own == by_user_.end() ? std::vector<const Association*>() : own->second;
}

std::vector<std::string> Book::Lineage(const std::string& account) const {
  std::vector<std::string> names{account};
  for (const Association* one = FindAssociation(Key(cluster_, account));
       one != nullptr && !one->parent().empty(); one = ParentOf(*one)) {
    names.push_back(one->parent());
  }
  return names;
}

std::vector<std::string> Book::CoordinatedBy(const std::string& user) const {
  const auto found = coordinated_.find(user);
  return found == coordinated_.end() ? std::vector<std::string>() : found->second;
}

}  // namespace sluice::accounts
