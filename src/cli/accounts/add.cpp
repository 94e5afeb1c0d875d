#include "cli/accounts/actions.h"
#include "cli/accounts/conditions.h"
#include "cli/accounts/patch.h"
#include "cli/format/text.h"
#include "common/base/strings.h"
#include "common/base/users.h"

namespace sluice::cli::accounts {
namespace {

struct Addition {
  Conditions places;
  Patch patch;
  // The settings as they were written, for the log.
  std::string info;
};

Verdict ReadAddition(Entity entity, Words words, const Ledger& ledger, Addition& addition) {
  const Clauses clauses = ReadClauses(words);
  for (const auto* terms : {&clauses.where, &clauses.set}) {
    for (const Term& term : *terms) {
      if (const auto key = PlacingKey(entity, term)) {
        addition.places.Add(*key, term);
        continue;
      }
      RETURN_IF_REFUSED(addition.patch.Read(entity, term, ledger));
      addition.info += (addition.info.empty() ? "" : ", ") + term.word;
    }
  }
  if (addition.patch.new_name || addition.patch.resets_usage) {
    return Verdict::Plain(" NewName and RawUsage can only be set with 'modify'.");
  }
  return {};
}

// Those that the command names, or else all.
Verdict ChooseClusters(const Addition& addition, const Ledger& ledger, std::string_view what,
                       Names& clusters) {
  clusters = addition.places.InLowerCase(By::kClusters);
  for (const std::string& name : clusters) {
    if (ledger.clusters.Find(name) != nullptr) continue;
    return Verdict::Plain(
        " error: Cluster '{}' has not been added yet, please contact your admin before adding {} "
        "to it",
        name, what);
  }
  if (!clusters.empty()) return {};
  for (const auto& [name, cluster] : ledger.clusters.all()) clusters.push_back(name);
  return {};
}

std::string AddAssociation(Draft& draft, const Addition& addition, const AssociationKey& key,
                           const std::string& parent = "") {
  v1::Association& association = draft.ledger.EnsureAssociation(key, parent);
  addition.patch.ApplyTo(association);
  draft.Log("Add Associations", association, addition.info);
  return Label(association);
}

// The accounts that exist on the cluster, of those that users are to join.
Names JoinableAccounts(Draft& draft, const std::string& cluster, Names accounts) {
  std::erase_if(accounts, [&](const std::string& account) {
    if (draft.ledger.associations.Find({cluster, account}) != nullptr) return false;
    draft.Say("No account {} on cluster {}, skipping.", account, cluster);
    return true;
  });
  return accounts;
}

// What `add user` has done.
struct Joining {
  Names users;
  Names associations;
  Names wckeys;
};

void Welcome(Draft& draft, const Addition& addition, const std::string& user, Joining& joining) {
  if (draft.ledger.users.Find(user) != nullptr) return;
  draft.ledger.EnsureUser(user);
  joining.users.push_back(user);
  draft.Log("Add Users", user, addition.info);
  if (!FindUser(user)) draft.doubts.push_back(fmt::format("There is no uid for user '{}'", user));
}

void JoinAccounts(Draft& draft, const Addition& addition, const std::string& cluster,
                  Names accounts, const Names& users, Joining& joining) {
  Names partitions = addition.places.Of(By::kPartitions);
  if (partitions.empty()) partitions.emplace_back();
  // The first that was named becomes the default, whatever the order of the listing.
  Patch first;
  if (!accounts.empty()) first.default_account = accounts.front();
  Names newcomers;
  for (const std::string& user : users) {
    if (draft.ledger.DefaultsOf(user, cluster).account().empty()) newcomers.push_back(user);
  }
  std::ranges::sort(accounts);
  for (const std::string& account : accounts) {
    for (const std::string& user : users) {
      for (const std::string& partition : partitions) {
        const AssociationKey key{cluster, account, user, partition};
        if (draft.ledger.associations.Find(key) != nullptr) continue;
        Welcome(draft, addition, user, joining);
        joining.associations.push_back(AddAssociation(draft, addition, key));
      }
    }
  }
  for (const std::string& user : newcomers) {
    if (draft.ledger.users.Find(user) == nullptr || accounts.empty()) continue;
    first.ApplyTo(draft.ledger.users.Edit(user), {cluster});
  }
}

void GiveUserSettings(Draft& draft, const Addition& addition, const std::string& cluster,
                      const std::string& user, Joining& joining) {
  Patch patch = addition.patch;
  if (!draft.ledger.IsMember(cluster, patch.default_account.value_or(""), user)) {
    patch.default_account.reset();
  }
  const bool has_wckeys = patch.default_wckey || !patch.wckeys.empty();
  if (has_wckeys && !addition.places.Has(By::kAccounts)) Welcome(draft, addition, user, joining);
  if (draft.ledger.users.Find(user) == nullptr) return;
  if (!has_wckeys && !patch.default_account && !patch.admin_level) return;
  const auto before = draft.ledger.DefaultsOf(user, cluster).wckeys();
  patch.ApplyTo(draft.ledger.users.Edit(user), {cluster});
  for (const std::string& key : draft.ledger.DefaultsOf(user, cluster).wckeys()) {
    if (Contains(before, key)) continue;
    joining.wckeys.push_back(fmt::format("C = {:10} W = {:20} U = {}", cluster, key, user));
    draft.Log("Add WCKeys", fmt::format("user='{}', wckey_name='{}'", user, key), "", cluster);
  }
}

}  // namespace

Verdict AddAccounts(Draft& draft, Words words) {
  Ledger& ledger = draft.ledger;
  Addition addition;
  RETURN_IF_REFUSED(ReadAddition(kAccount, words, ledger, addition));
  const Patch& patch = addition.patch;
  const Names names = addition.places.InLowerCase(By::kAccounts);
  if (names.empty()) return Verdict::Plain(" Need name of account to add.");
  Names clusters;
  RETURN_IF_REFUSED(ChooseClusters(addition, ledger, "accounts", clusters));
  draft.explain = [](const Refusal& refusal) {
    if (refusal.error() != Error::kAccessDenied) return ExplainRefusal(refusal);
    return Verdict::Plain(" error: {}", Or(Join(refusal.causes(), "\n"), refusal.message()));
  };

  const std::string parent = patch.parent.value_or(kRoot);
  Names accounts;
  Names associations;
  for (const std::string& cluster : clusters) {
    // PrivateData may hide the root, and then the controller has the last word.
    if (parent != kRoot && ledger.associations.Find({cluster, parent}) == nullptr) {
      return Verdict::Plain(" error: No parent account '{}' on cluster '{}'", parent, cluster);
    }
    for (const std::string& name : names) {
      if (ledger.associations.Find({cluster, name}) != nullptr) {
        draft.Say(" Already existing account {} on cluster {}", name, cluster);
        continue;
      }
      if (ledger.accounts.Find(name) == nullptr) {
        patch.ApplyTo(ledger.EnsureAccount(name, parent));
        accounts.push_back(name);
        draft.Log("Add Accounts", name, addition.info);
      }
      associations.push_back(AddAssociation(draft, addition, {cluster, name}, parent));
    }
  }
  if (associations.empty()) return Verdict::Exit(1);

  draft.SayList(" Adding Account(s)", accounts);
  if (!accounts.empty()) {
    draft.Say(" Settings\n  Description     = {}\n  Organization    = {}",
              patch.description.value_or("Account Name"),
              patch.organization.value_or("Parent/Account Name"));
  }
  draft.SayList(" Associations =", associations);
  if (!addition.info.empty()) draft.report += " Settings\n" + AssociationSettings(patch);
  return {};
}

Verdict AddUsers(Draft& draft, Words words) {
  Addition addition;
  RETURN_IF_REFUSED(ReadAddition(kUser, words, draft.ledger, addition));
  const Patch& patch = addition.patch;
  Names users;
  for (const std::string& name : addition.places.Of(By::kUsers)) {
    users.push_back(draft.ledger.UserNamed(name));
  }
  if (users.empty()) return Verdict::Plain(" Need name of user to add.");
  Names accounts = addition.places.InLowerCase(By::kAccounts);
  if (patch.default_account && !Contains(accounts, *patch.default_account)) {
    accounts.push_back(*patch.default_account);
  }
  if (accounts.empty() && patch.wckeys.empty() && !patch.default_wckey) {
    return Verdict::Plain(" Need name of account or wckey to add.");
  }
  Names clusters;
  RETURN_IF_REFUSED(ChooseClusters(addition, draft.ledger, "users", clusters));

  Joining joining;
  for (const std::string& cluster : clusters) {
    JoinAccounts(draft, addition, cluster, JoinableAccounts(draft, cluster, accounts), users,
                 joining);
    for (const std::string& user : users) GiveUserSettings(draft, addition, cluster, user, joining);
  }
  if (joining.associations.empty() && joining.wckeys.empty()) {
    if (draft.report.empty()) draft.Say("Request didn't affect anything");
    return draft.GiveUp(
        "Nothing added.\nMake sure the accounts requested here have been added to the "
        "system/cluster. (sacctmgr add account...)");
  }
  draft.SayList(" Adding User(s)", joining.users);
  if (!joining.users.empty()) draft.report += " Settings\n" + UserSettings(patch);
  draft.SayList(" Associations =", joining.associations);
  draft.SayList(" WCKeys =", joining.wckeys);
  if (patch.SetsAssociation()) {
    draft.report += " Non Default Settings\n" + AssociationSettings(patch);
  }
  return {};
}

Verdict AddClusters(Draft& draft, Words words) {
  Addition addition;
  RETURN_IF_REFUSED(ReadAddition(kCluster, words, draft.ledger, addition));
  const Names names = addition.places.InLowerCase(By::kClusters);
  if (names.empty()) return Verdict::Plain(" Need name of cluster to add.");
  Names added;
  for (const std::string& name : names) {
    if (draft.ledger.clusters.Find(name) != nullptr) {
      draft.Say(" This cluster {} already exists.  Not adding.", name);
      continue;
    }
    addition.patch.ApplyTo(draft.ledger.EnsureCluster(name));
    addition.patch.ApplyTo(draft.ledger.associations.Edit({name, kRoot}));
    added.push_back("Name           = " + name);
    draft.Log("Add Clusters", name, addition.info, name);
  }
  if (added.empty()) return Verdict::Exit(1);
  draft.SayList(" Adding Cluster(s)", added);
  draft.report += ClusterSettings(addition.patch);
  return {};
}

Verdict AddQos(Draft& draft, Words words) {
  Addition addition;
  RETURN_IF_REFUSED(ReadAddition(kQos, words, draft.ledger, addition));
  const Names names = addition.places.InLowerCase(By::kQosNames);
  if (names.empty()) return Verdict::Plain(" Need name of qos to add.");
  Names added;
  for (const std::string& name : names) {
    if (name.starts_with('+') || name.starts_with('-')) {
      return Verdict::Plain(" The name of a QOS cannot begin with '+' or '-': {}", name);
    }
    if (draft.ledger.qos.Find(name) != nullptr) continue;
    addition.patch.ApplyTo(draft.ledger.EnsureQos(name));
    added.push_back(name);
    draft.Log("Add QOS", name, addition.info);
  }
  if (added.empty()) return draft.GiveUp(" Nothing new added.");
  draft.SayList(" Adding QOS(s)", added);
  if (!addition.patch.description) addition.patch.description = added.back();
  draft.report += " Settings\n" + QosSettings(addition.patch);
  return {};
}

Verdict AddCoordinators(Draft& draft, Words words) {
  Conditions conditions;
  RETURN_IF_REFUSED(conditions.Read(kCoordinator, words));
  const Names accounts = conditions.InLowerCase(By::kAccounts);
  if (conditions.Of(By::kUsers).empty()) {
    return Verdict::Plain(" You need to specify a user list here.");
  }
  if (accounts.empty()) return Verdict::Plain(" You need to specify an account list here.");
  for (const std::string& account : accounts) {
    if (draft.ledger.accounts.Find(account) != nullptr) continue;
    return Verdict::Plain(" You specified a non-existent account '{}'.", account);
  }
  Names users;
  for (const std::string& given : conditions.Of(By::kUsers)) {
    const std::string& name = users.emplace_back(draft.ledger.UserNamed(given));
    if (draft.ledger.users.Find(name) == nullptr) {
      return Verdict::Plain(" You specified a non-existent user '{}'.", name);
    }
    v1::UserEntry& user = draft.ledger.users.Edit(name);
    for (const std::string& account : accounts) {
      if (!Contains(user.coordinates(), account)) user.add_coordinates(account);
      draft.Log("Add Account Coord", name, account);
    }
  }
  draft.SayList(" Adding Coordinator User(s)", users);
  draft.SayList(" To Account(s) and all sub-accounts", accounts);
  return {};
}

}  // namespace sluice::cli::accounts
