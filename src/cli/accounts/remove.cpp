#include "cli/accounts/actions.h"
#include "cli/accounts/conditions.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

constexpr std::string_view kNothing = " Nothing deleted";

using Associations = std::vector<const v1::Association*>;

Verdict ReadRemoval(Entity entity, Words words, Conditions& conditions) {
  RETURN_IF_REFUSED(conditions.Read(entity, words));
  return conditions.Narrows() ? Verdict()
                              : Verdict::Plain(" No conditions given to remove, not executing.");
}

template <typename Test>
Associations AssociationsThat(const Ledger& ledger, const Test& test) {
  Associations found;
  for (const Place& place : ledger.Tree()) {
    if (test(*place.association)) found.push_back(place.association);
  }
  return found;
}

// Refuses to leave a user with associations on a cluster, but without the default one.
Verdict RemoveUnlessDefault(Ledger& ledger, const Associations& doomed, std::string_view advice) {
  Associations defaults;
  for (const v1::Association* each : doomed) {
    if (ledger.DefaultsOf(each->user(), each->cluster()).account() == each->account()) {
      defaults.push_back(each);
    }
  }
  ledger.RemoveAssociations(doomed);
  std::set<std::pair<std::string_view, std::string_view>> remaining;
  for (const auto& [key, each] : ledger.associations.all())
    remaining.emplace(key.cluster, key.user);
  std::string lines;
  for (const v1::Association* each : defaults) {
    if (!remaining.contains({each->cluster(), each->user()}) ||
        !ledger.DefaultsOf(each->user(), each->cluster()).account().empty()) {
      continue;
    }
    lines += fmt::format("  C = {:15} A = {:10} U = {}\n", each->cluster(), each->account(),
                         each->user());
  }
  if (lines.empty()) return {};
  return Verdict::Plain(
      " Error with request: You can not remove the default account of a user\n{}{}\n"
      " Changes Discarded",
      lines, advice);
}

template <typename Record>
void RemoveRecords(Draft& draft, Shelf<Record>& shelf, const std::vector<const Record*>& doomed,
                   std::string_view heading, std::string_view action) {
  Names names;
  for (const Record* record : doomed) {
    names.push_back(record->name());
    draft.Log(action, Named(record->name()));
    shelf.Remove(record->name());
  }
  draft.SayList(heading, names);
}

Verdict RemoveWckeys(Draft& draft, const Conditions& conditions) {
  Names lines;
  for (const v1::UserEntry* user : conditions.Users(draft.ledger)) {
    v1::UserEntry& entry = draft.ledger.users.Edit(user->name());
    for (const v1::ClusterEntry* cluster : conditions.Clusters(draft.ledger)) {
      if (!entry.clusters().contains(cluster->name())) continue;
      v1::UserEntry::Defaults& defaults = entry.mutable_clusters()->at(cluster->name());
      for (const std::string& key : conditions.InLowerCase(By::kWckeys)) {
        if (!Contains(defaults.wckeys(), key)) continue;
        Erase(*defaults.mutable_wckeys(), key);
        if (defaults.wckey() == key) defaults.clear_wckey();
        lines.push_back(
            fmt::format("C = {:10} W = {:20} U = {}", cluster->name(), key, user->name()));
        draft.Log("Remove WCKeys", fmt::format("user='{}', wckey_name='{}'", user->name(), key), "",
                  cluster->name());
      }
    }
  }
  draft.SayList(" Deleting user WCKeys...", lines);
  return lines.empty() ? draft.GiveUp(kNothing) : Verdict();
}

Verdict RemoveUserAssociations(Draft& draft, const Conditions& conditions,
                               const Associations& doomed) {
  if (doomed.empty()) return draft.GiveUp(kNothing);
  std::vector<const v1::UserEntry*> users = conditions.Users(draft.ledger);
  RETURN_IF_REFUSED(RemoveUnlessDefault(
      draft.ledger, doomed,
      " You must change the default account of these users or remove the users completely from "
      "the affected clusters to allow these changes."));
  draft.Say(" Deleting user associations...");
  std::set<std::string_view> orphans;
  for (const v1::Association* association : doomed) {
    draft.Say("  {}", Label(*association, 10));
    draft.Log("Remove Associations", *association, "");
    orphans.insert(association->user());
  }
  // A coordinator may not remove a user, nor see all that a user has.
  if (draft.ledger.listing().admin_level() == v1::UserEntry::NONE) return {};
  for (const auto& [key, association] : draft.ledger.associations.all()) orphans.erase(key.user);
  std::erase_if(users, [&](const v1::UserEntry* user) { return !orphans.contains(user->name()); });
  RemoveRecords(draft, draft.ledger.users, users, " Deleting users (No Associations)...",
                "Remove Users");
  return {};
}

void ForgetQos(Ledger& ledger, const std::string& name) {
  for (const auto& [key, association] : ledger.associations.all()) {
    for (const std::string& item : {name, '+' + name, '-' + name}) {
      if (!Contains(association.rules().qos(), item)) continue;
      Erase(*ledger.associations.Edit(key).mutable_rules()->mutable_qos(), item);
    }
  }
  for (const auto& [key, qos] : ledger.qos.all()) {
    if (Contains(qos.preempt(), name)) Erase(*ledger.qos.Edit(key).mutable_preempt(), name);
  }
}

}  // namespace

Verdict RemoveUsers(Draft& draft, Words words) {
  Conditions conditions;
  RETURN_IF_REFUSED(ReadRemoval(kUser, words, conditions));
  if (conditions.Has(By::kWckeys)) return RemoveWckeys(draft, conditions);
  Associations doomed;
  for (const Place& place : conditions.Associations(draft.ledger)) {
    if (!place.association->user().empty()) doomed.push_back(place.association);
  }
  if (conditions.NarrowsAssociations(kUser) || conditions.Has(By::kOnlyDefaults)) {
    return RemoveUserAssociations(draft, conditions, doomed);
  }
  const auto users = conditions.Users(draft.ledger);
  if (users.empty()) return draft.GiveUp(kNothing);
  RemoveRecords(draft, draft.ledger.users, users, " Deleting users...", "Remove Users");
  draft.ledger.RemoveAssociations(doomed);
  return {};
}

Verdict RemoveAccounts(Draft& draft, Words words) {
  Ledger& ledger = draft.ledger;
  Conditions conditions;
  RETURN_IF_REFUSED(ReadRemoval(kAccount, words, conditions));
  const bool whole = !conditions.NarrowsAssociations(kAccount);
  const auto accounts = conditions.Accounts(ledger);
  std::set<const v1::Association*> tops;
  Names lines;
  for (const Place& place : conditions.Associations(ledger)) {
    const v1::Association& association = *place.association;
    if (!association.user().empty()) continue;
    if (association.account() == kRoot) {
      return Verdict::Plain(
          " You are not allowed to remove the root account.\n Use remove cluster instead.");
    }
    tops.insert(&association);
    lines.push_back(LabelWithParent(association));
    if (!whole) draft.Log("Remove Associations", association, "");
  }
  if (whole ? accounts.empty() : tops.empty()) return draft.GiveUp(kNothing);

  const Associations doomed = AssociationsThat(ledger, [&](const v1::Association& association) {
    const v1::Association* step = &association;
    while (step != nullptr && !tops.contains(step)) step = ledger.Above(*step);
    return step != nullptr;
  });
  RETURN_IF_REFUSED(RemoveUnlessDefault(
      ledger, doomed,
      " Please either remove the accounts listed above from list and resubmit,\n"
      " or change these users' default accounts to remove the account(s)."));
  if (!whole) {
    draft.SayList(" Deleting account associations...", lines);
    return {};
  }
  RemoveRecords(draft, ledger.accounts, accounts, " Deleting accounts...", "Remove Accounts");
  for (const auto& [name, user] : ledger.users.all()) {
    for (const v1::Account* account : accounts) {
      if (!Contains(user.coordinates(), account->name())) continue;
      Erase(*ledger.users.Edit(name).mutable_coordinates(), account->name());
    }
  }
  return {};
}

Verdict RemoveClusters(Draft& draft, Words words) {
  Ledger& ledger = draft.ledger;
  Conditions conditions;
  RETURN_IF_REFUSED(ReadRemoval(kCluster, words, conditions));
  const auto clusters = conditions.Clusters(ledger);
  if (clusters.empty()) return draft.GiveUp(kNothing);
  RemoveRecords(draft, ledger.clusters, clusters, " Deleting clusters...", "Remove Clusters");
  for (const v1::ClusterEntry* cluster : clusters) {
    ledger.RemoveAssociations(AssociationsThat(
        ledger, [&](const v1::Association& each) { return each.cluster() == cluster->name(); }));
    for (const auto& [name, user] : ledger.users.all()) {
      if (!user.clusters().contains(cluster->name())) continue;
      ledger.users.Edit(name).mutable_clusters()->erase(cluster->name());
    }
  }
  return {};
}

Verdict RemoveQos(Draft& draft, Words words) {
  Ledger& ledger = draft.ledger;
  Conditions conditions;
  RETURN_IF_REFUSED(ReadRemoval(kQos, words, conditions));
  const auto doomed = conditions.Qos(ledger);
  if (doomed.empty()) return draft.GiveUp(kNothing);
  std::string lines;
  for (const Place& place : ledger.Tree()) {
    const std::string& name = place.association->rules().default_qos();
    if (std::ranges::count(doomed, name, &v1::Qos::name) == 0) continue;
    lines += fmt::format("  DefQOS = {:10} {}\n", name, Label(*place.association));
  }
  if (!lines.empty()) {
    return Verdict::Plain(
        " Associations listed below have these as their Default QOS.\n{}"
        " Please either remove the qos' listed above from list and resubmit,\n"
        " or change the default qos to remove the qos.\n Changes Discarded",
        lines);
  }
  RemoveRecords(draft, ledger.qos, doomed, " Deleting QOS(s)...", "Remove QOS");
  for (const v1::Qos* qos : doomed) ForgetQos(ledger, qos->name());
  return {};
}

Verdict RemoveCoordinators(Draft& draft, Words words) {
  Conditions conditions;
  RETURN_IF_REFUSED(conditions.Read(kCoordinator, words));
  const Names accounts = conditions.InLowerCase(By::kAccounts);
  const Names& users = conditions.Of(By::kUsers);
  if (accounts.empty() && users.empty()) {
    return Verdict::Plain(" You need to specify a user list or account list here.");
  }
  draft.SayList(" Removing Coordinators with user name", users);
  draft.SayList(users.empty() ? " Removing all users from Accounts" : " From Account(s)", accounts);
  if (accounts.empty()) draft.Say(" From all accounts");
  Names lines;
  for (const v1::UserEntry* user : conditions.Users(draft.ledger)) {
    for (const std::string& account :
         Names(user->coordinates().begin(), user->coordinates().end())) {
      if (!conditions.Admit(By::kAccounts, account)) continue;
      Erase(*draft.ledger.users.Edit(user->name()).mutable_coordinates(), account);
      lines.push_back(fmt::format("U = {:9} A = {}", user->name(), account));
      draft.Log("Remove Account Coord", user->name(), account);
    }
  }
  draft.SayList(" Removed Coordinators (sub accounts not listed)...", lines);
  return lines.empty() ? draft.GiveUp(" Nothing removed") : Verdict();
}

}  // namespace sluice::cli::accounts
