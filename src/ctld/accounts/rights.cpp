#include "ctld/accounts/rights.h"

#include "ctld/accounts/limit_kinds.h"

namespace sluice::accounts {
namespace {

using v1::Association;
using v1::UserEntry;

Refusal Denied(std::string cause = "Your user doesn't have privilege to perform this action") {
  return Refusal(Error::kAccessDenied).Cause(std::move(cause));
}

Status CheckLevels(const Actor& actor, const Revision& revision) {
  for (const auto& [before, after] : revision.users) {
    const bool changes = before != nullptr && after != nullptr;
    if (changes ? before->admin_level() != after->admin_level()
                : (before != nullptr ? before : after)->admin_level() > actor.level) {
      return Denied(actor.level == UserEntry::NONE && changes
                        ? "You can only change your own default account, default wckey nothing else"
                        : "You must be a super user to modify a users admin level");
    }
  }
  return {};
}

// A coordinator has the users of an account and the accounts below it, but not its own settings.
bool IsWithinReach(const Actor& actor, const Book& book, const Association& association) {
  for (const Association* above = book.ParentOf(association); above != nullptr;
       above = book.ParentOf(*above)) {
    if (actor.Coordinates(above->account())) return true;
  }
  return false;
}

Status CheckWithinParent(const Book& book, const Difference<Association>& change) {
  const Association& parent = *book.ParentOf(*change.after);
  for (const v1::Limit& limit : change.after->rules().limits()) {
    const v1::Limit* old = change.before == nullptr ? nullptr
                                                    : FindLimit(change.before->rules().limits(),
                                                                limit.kind(), limit.tres());
    if (old != nullptr && old->value() >= limit.value()) continue;
    for (const Association* above = &parent; above != nullptr; above = book.ParentOf(*above)) {
      const v1::Limit* most = FindLimit(above->rules().limits(), limit.kind(), limit.tres());
      if (most == nullptr) continue;
      if (most->value() >= limit.value()) break;
      return Refusal(Error::kCoordinatorLimit)
          .Hint("{} has {}={}", Label(*above), FindKind(limit.kind())->name, most->value());
    }
  }
  for (const std::string& qos : change.after->effective().qos()) {
    const bool had =
        change.before != nullptr && std::ranges::count(change.before->effective().qos(), qos) > 0;
    if (!had && std::ranges::count(parent.effective().qos(), qos) == 0)
      return Denied().Hint("{} does not have the QOS {}", Label(parent), qos);
  }
  return {};
}

bool PicksOwnDefaultQos(const Actor& actor, const Difference<Association>& change) {
  if (change.before == nullptr || change.after == nullptr || change.after->user() != actor.user)
    return false;
  Association otherwise = *change.after;
  otherwise.mutable_rules()->set_default_qos(change.before->rules().default_qos());
  return StoredForm(otherwise) == StoredForm(*change.before);
}

Status CheckAccounts(const Actor& actor, const Revision& revision) {
  for (const auto& [before, after] : revision.accounts) {
    if (before != nullptr) {
      if (!actor.Coordinates(before->name())) return Denied();
      continue;
    }
    // Its association is judged by itself.
    const bool placed = std::ranges::any_of(
        revision.associations,
        [&, name = after->name()](const auto& one) { return one.either().account() == name; });
    if (actor.coordinates.empty() || !placed)
      return Denied("Only admins/operators/coordinators can add accounts");
  }
  for (const Difference<Association>& change : revision.associations) {
    if (PicksOwnDefaultQos(actor, change)) continue;
    if ((change.before != nullptr && !IsWithinReach(actor, *revision.before, *change.before)) ||
        (change.after != nullptr && !IsWithinReach(actor, *revision.after, *change.after))) {
      return Denied();
    }
    if (change.after != nullptr) RETURN_IF_REFUSED(CheckWithinParent(*revision.after, change));
  }
  return {};
}

// Without what the actor may set in it.
std::string FixedPart(const Actor& actor, const UserEntry* entry, const Book& book) {
  if (entry == nullptr) return "";
  UserEntry user = *entry;
  const bool is_self = user.name() == actor.user;
  user.clear_name();
  if (is_self) user.clear_burst_off();
  user.clear_coordinates();
  for (const std::string& account : entry->coordinates()) {
    if (!actor.Coordinates(account)) user.add_coordinates(account);
  }
  user.clear_clusters();
  for (auto [cluster, own] : entry->clusters()) {
    const bool coordinated =
        std::ranges::any_of(book.Lineage(own.account()),
                            [&](const std::string& name) { return actor.Coordinates(name); });
    if (is_self || coordinated) {
      own.clear_account();
      own.clear_wckey();
    }
    if (own.ByteSizeLong() > 0) (*user.mutable_clusters())[cluster] = own;
  }
  return StoredForm(user);
}

Status CheckUsers(const Actor& actor, const Revision& revision) {
  for (const auto& [before, after] : revision.users) {
    const bool changes = before != nullptr && after != nullptr;
    if (!changes && actor.coordinates.empty()) return Denied();
    if (FixedPart(actor, before, *revision.before) != FixedPart(actor, after, *revision.after)) {
      return changes
                 ? Denied(
                       "You can only change your own default account, default wckey nothing else")
                 : Denied();
    }
  }
  return {};
}

}  // namespace

Status CheckRights(const Actor& actor, const Revision& revision) {
  if (actor.level == UserEntry::ADMINISTRATOR) return {};
  if (!revision.clusters.empty()) return Denied();
  RETURN_IF_REFUSED(CheckLevels(actor, revision));
  if (actor.level == UserEntry::OPERATOR) return {};
  if (!revision.qos.empty()) return Denied();
  RETURN_IF_REFUSED(CheckAccounts(actor, revision));
  return CheckUsers(actor, revision);
}

Visibility::Visibility(const Book& book, const Actor& actor, bool private_users,
                       bool private_accounts)
    : actor_(actor),
      private_users_(private_users && actor.level == UserEntry::NONE),
      private_accounts_(private_accounts && actor.level == UserEntry::NONE),
      users_{actor.user} {
  if (!private_users_ && !private_accounts_) return;
  for (const Association& one : book.records().associations()) {
    if (one.user() != actor.user && !actor.Coordinates(one.account())) continue;
    accounts_.insert(one.account());
    users_.insert(one.user());
  }
}

bool Visibility::Shows(const v1::Account& account) const {
  return !private_accounts_ || accounts_.contains(account.name());
}

bool Visibility::Shows(const UserEntry& user) const {
  return !private_users_ || users_.contains(user.name());
}

bool Visibility::Shows(const Association& association) const {
  if (association.user() == actor_.user || actor_.Coordinates(association.account())) return true;
  return !private_users_ && (!private_accounts_ || accounts_.contains(association.account()));
}

}  // namespace sluice::accounts
