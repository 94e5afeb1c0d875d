#include "ctld/accounts/wholeness.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ctld/accounts/limit_kinds.h"

namespace sluice::accounts {
namespace {

constexpr size_t kMaxName = 255;

template <typename... Args>
Refusal Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Refusal(Error::kInvalidRequest).Hint(format, std::forward<Args>(args)...);
}

bool IsName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxName &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

template <typename Records>
Status CheckNames(const Records& records) {
  for (const auto& record : records) {
    if (!IsName(record.name()))
      return Invalid("a name has 1 to {} bytes, and no control characters", kMaxName);
  }
  return {};
}

Status CheckLimits(const Limits& limits, bool of_qos, std::string_view owner) {
  for (const v1::Limit& limit : limits) {
    const LimitKind* kind = FindKind(limit.kind());
    if (kind == nullptr || (kind->OnlyForQos() && !of_qos))
      return Invalid("{} cannot have a limit of kind {}", owner, static_cast<int>(limit.kind()));
    if (limit.value() < 0 || kind->NamesTres() == limit.tres().empty() ||
        FindLimit(limits, limit.kind(), limit.tres()) != &limit) {
      return Invalid("{} of {} is negative, repeated or without its TRES", kind->name, owner);
    }
  }
  return {};
}

Status CheckQos(const Book& book, const v1::Qos& qos) {
  if (qos.name().starts_with('+') || qos.name().starts_with('-'))
    return Invalid("the name of a QOS cannot begin with a sign");
  RETURN_IF_REFUSED(CheckLimits(qos.limits(), true, "QOS " + qos.name()));
  for (const double number : {qos.usage_factor(), qos.limit_factor(), qos.usage_threshold()}) {
    if (!std::isfinite(number) || number < 0)
      return Invalid("the factors of QOS {} must not be negative", qos.name());
  }
  for (const std::string& name : qos.preempt()) {
    if (book.FindQos(name) == nullptr) return Invalid("there is no QOS {} to preempt", name);
  }
  return {};
}

Status CheckAssociation(const Book& book, const v1::Association& association) {
  if (std::ranges::count(book.records().clusters(), association.cluster(),
                         &v1::ClusterEntry::name) == 0) {
    return Invalid("there is no cluster {}", association.cluster());
  }
  if (book.FindAccount(association.account()) == nullptr)
    return Invalid("there is no account {}", association.account());
  const bool of_user = !association.user().empty();
  if (of_user && book.FindUser(association.user()) == nullptr)
    return Invalid("there is no user {}", association.user());
  if (!association.partition().empty() && (!of_user || !IsName(association.partition())))
    return Invalid("{} cannot be for that partition", Label(association));
  for (const std::string_view name : association.rules().qos()) {
    if (book.FindQos(name.substr(name.starts_with('+') || name.starts_with('-'))) == nullptr)
      return Invalid("there is no QOS {}, which {} names", name, Label(association));
  }
  if (association.rules().limits().empty()) return {};
  return CheckLimits(association.rules().limits(), false, Label(association));
}

Status CheckUser(const Book& book, const v1::UserEntry& user) {
  if (!v1::UserEntry::AdminLevel_IsValid(user.admin_level()))
    return Invalid("user {} has no known admin level", user.name());
  for (const std::string& account : user.coordinates()) {
    if (book.FindAccount(account) == nullptr)
      return Invalid("there is no account {} for {} to coordinate", account, user.name());
  }
  for (const auto& [cluster, own] : user.clusters()) {
    if (!own.wckey().empty() && std::ranges::count(own.wckeys(), own.wckey()) == 0)
      return Invalid("user {} does not have the wckey {}", user.name(), own.wckey());
  }
  return {};
}

Status CheckDefaultAccounts(const Book& book) {
  // For each user and cluster with a default account: whether an association bears it out.
  std::map<std::pair<std::string_view, std::string_view>, bool> borne_out;
  for (const v1::Association& one : book.records().associations()) {
    if (one.user().empty()) continue;
    const auto& clusters = book.FindUser(one.user())->clusters();
    const auto own = clusters.find(one.cluster());
    if (own != clusters.end() && !own->second.account().empty())
      borne_out[{one.user(), one.cluster()}] |= own->second.account() == one.account();
  }
  for (const auto& [key, found] : borne_out) {
    if (!found)
      return Invalid("user {} is not in their default account on {}", key.first, key.second);
  }
  return {};
}

Status CheckDefaultQos(const Book& book) {
  Refusal refusal(Error::kNoDefaultQos);
  for (const v1::Association& one : book.records().associations()) {
    const v1::AssociationRules& rules = one.effective();
    if (rules.default_qos().empty() || std::ranges::count(rules.qos(), rules.default_qos()) > 0)
      continue;
    std::string line = fmt::format("  DefQOS = {:<10} C = {:<10} A = {:<20}", rules.default_qos(),
                                   one.cluster(), one.account());
    if (!one.user().empty()) line += " U = " + one.user();
    refusal = std::move(refusal).Cause(std::move(line));
  }
  return refusal.causes().empty() ? Status() : refusal;
}

}  // namespace

Status CheckWhole(const Book& book) {
  const v1::AccountRecords& records = book.records();
  RETURN_IF_REFUSED(CheckNames(records.clusters()));
  RETURN_IF_REFUSED(CheckNames(records.accounts()));
  RETURN_IF_REFUSED(CheckNames(records.users()));
  RETURN_IF_REFUSED(CheckNames(records.qos()));
  v1::Association root;
  root.set_cluster(book.cluster());
  root.set_account(std::string(kRootAccount));
  if (book.FindAssociation(KeyOf(root)) == nullptr)
    return Invalid("cluster {} is this controller's own, and keeps its root account",
                   book.cluster());
  for (const v1::Qos& qos : records.qos()) RETURN_IF_REFUSED(CheckQos(book, qos));
  for (const v1::UserEntry& user : records.users()) RETURN_IF_REFUSED(CheckUser(book, user));
  for (const v1::Association& one : records.associations())
    RETURN_IF_REFUSED(CheckAssociation(book, one));
  RETURN_IF_REFUSED(CheckDefaultAccounts(book));
  RETURN_IF_REFUSED(ClassifyForPreemption(book));
  return CheckDefaultQos(book);
}

Result<std::map<std::string, PreemptClass>> ClassifyForPreemption(const Book& book) {
  const auto& all = book.records().qos();
  std::map<std::string, PreemptClass> classes;
  for (bool rising = true; std::exchange(rising, false);) {
    for (const v1::Qos& qos : all) {
      PreemptClass& own = classes[qos.name()];
      for (const std::string& victim : qos.preempt()) {
        if (own.rank > classes[victim].rank) continue;
        own.rank = classes[victim].rank + 1;
        rising = true;
      }
      if (std::cmp_greater(own.rank, all.size())) return Refusal(Error::kPreemptionLoop);
    }
  }
  std::map<std::string, std::set<std::string>> preemptors;
  for (const v1::Qos& qos : all) {
    for (const std::string& victim : qos.preempt()) preemptors[victim].insert(qos.name());
  }
  constexpr size_t kMaxGroups = 64;
  std::map<std::set<std::string>, size_t> groups;
  for (const auto& [victim, others] : preemptors) {
    const size_t group = groups.try_emplace(others, groups.size()).first->second;
    if (group == kMaxGroups)
      return Invalid("QOS can be preempted by at most {} different sets of others", kMaxGroups);
    classes[victim].group = uint64_t{1} << group;
    for (const std::string& other : others) classes[other].preempts |= uint64_t{1} << group;
  }
  return classes;
}

}  // namespace sluice::accounts
