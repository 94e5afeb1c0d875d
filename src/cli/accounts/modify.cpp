#include "cli/accounts/actions.h"
#include "cli/accounts/conditions.h"
#include "cli/accounts/patch.h"
#include "common/base/strings.h"

namespace sluice::cli::accounts {
namespace {

constexpr std::string_view kNothing = "  Nothing modified";

using Associations = std::vector<const v1::Association*>;

struct Modification {
  Conditions conditions;
  Patch patch;
  // The settings as they were written, for the log.
  std::string info;
};

Verdict ReadModification(Entity entity, Words words, Draft& draft, Modification& modification) {
  const Clauses clauses = ReadClauses(words);
  RETURN_IF_REFUSED(modification.conditions.Read(entity, clauses.where));
  if (clauses.set.empty()) return Verdict::Plain(" You didn't give me anything to set");
  for (const Term& term : clauses.set) {
    RETURN_IF_REFUSED(modification.patch.Read(entity, term, draft.ledger));
    modification.info += (modification.info.empty() ? "" : ", ") + term.word;
  }
  if (!modification.conditions.Narrows()) {
    draft.doubts.emplace_back("You didn't set any conditions with 'WHERE'.");
  }
  return {};
}

// Those of accounts themselves, or those of users.
Associations Choose(const Modification& modification, const Ledger& ledger, Entity entity) {
  Associations chosen;
  for (const Place& place : modification.conditions.Associations(ledger)) {
    if (place.association->user().empty() != (entity == kUser)) chosen.push_back(place.association);
  }
  return chosen;
}

// Whether something that the patch sets on `top` comes down to `heir`.
bool Inherits(const Ledger& ledger, const v1::Association& heir, const v1::Association& top,
              const Patch& patch) {
  using Rules = const v1::AssociationRules&;
  const auto unset_on_the_way = [&](const auto& sets) {
    for (const v1::Association* step = &heir; step != &top; step = ledger.Above(*step)) {
      if (sets(step->rules())) return false;
    }
    return true;
  };
  const auto inherits_limit = [&](const v1::Limit& limit) {
    return IsInherited(limit.kind()) && unset_on_the_way([&limit](Rules rules) {
             return FindLimit(rules.limits(), limit.kind(), limit.tres()) != nullptr;
           });
  };
  return patch.parent || std::ranges::any_of(patch.limits, inherits_limit) ||
         (patch.qos && unset_on_the_way(ReplacesInherited)) ||
         (patch.priority && unset_on_the_way([](Rules r) { return r.has_priority(); })) ||
         (patch.default_qos &&
          unset_on_the_way([](Rules r) { return !r.default_qos().empty(); })) ||
         (patch.default_partitions &&
          unset_on_the_way([](Rules r) { return !r.default_partitions().empty(); }));
}

Verdict Move(Draft& draft, v1::Association& association, const std::string& parent) {
  const v1::Association* above = draft.ledger.associations.Find({association.cluster(), parent});
  if (above == nullptr) return Verdict::Plain(" Parent Account {} doesn't exist.", parent);
  if (above == &association) {
    return draft.GiveUp("  You can't make an account be a child of itself");
  }
  if (draft.ledger.IsWithin(*above, association.account())) {
    draft.Say(
        "  Requested parent account {0} is a child of {1} on cluster {2}. Please re-parent {0} "
        "before using it as a parent.",
        parent, association.account(), association.cluster());
    return Verdict::Exit(1);
  }
  association.set_parent(parent);
  return {};
}

// Lists each of them, and after it those below that the change reaches.
Verdict ModifyAssociations(Draft& draft, const Modification& modification,
                           const Associations& chosen, std::string_view heading) {
  draft.Say("{}", heading);
  draft.report_if_refused = fmt::format("{}\n", heading);
  if (chosen.empty()) return draft.GiveUp(kNothing);
  const Patch& patch = modification.patch;
  std::set<const v1::Association*> targets(chosen.begin(), chosen.end());
  const std::vector<Place> tree = draft.ledger.Tree();
  Names lines;
  for (auto top = tree.begin(); top != tree.end(); ++top) {
    if (!targets.contains(top->association)) continue;
    lines.push_back(LabelWithParent(*top->association));
    const uint32_t below = (top->right - top->left) / 2;
    for (const Place& heir : std::span(top + 1, below)) {
      if (targets.contains(heir.association)) continue;
      if (!Inherits(draft.ledger, *heir.association, *top->association, patch)) continue;
      lines.push_back(Label(*heir.association));
    }
  }
  for (const v1::Association* each : chosen) {
    v1::Association& association = draft.ledger.associations.Edit(KeyOf(*each));
    if (patch.parent) RETURN_IF_REFUSED(Move(draft, association, *patch.parent));
    patch.ApplyTo(association);
    draft.Log("Modify Associations", association, modification.info);
  }
  std::set<std::string_view> listed;
  for (const std::string& line : lines) {
    if (listed.insert(line).second) draft.Say("  {}", line);
  }
  return {};
}

void SayWhereUsageIsReset(Draft& draft, const Conditions& conditions) {
  if (conditions.Has(By::kClusters)) return;
  draft.Say("No cluster specified, resetting on local cluster {}",
            draft.ledger.listing().cluster());
}

Verdict ResetUsage(Draft& draft, const Modification& modification, Entity entity) {
  if (!modification.conditions.Has(By::kAccounts)) {
    return Verdict::Error("An account must be specified");
  }
  SayWhereUsageIsReset(draft, modification.conditions);
  for (const v1::Association* association : Choose(modification, draft.ledger, entity)) {
    if (association->cluster() != draft.ledger.listing().cluster()) continue;
    *draft.reset_usage.add_associations() = *association;
    draft.Log("Modify Associations", *association, "RawUsage=0");
  }
  return draft.reset_usage.associations().empty() ? draft.GiveUp(kNothing) : Verdict();
}

// Applies the patch to records that have nothing but a name for a key.
template <typename Record>
Verdict ModifyRecords(Draft& draft, const Modification& modification, Shelf<Record>& shelf,
                      const std::vector<const Record*>& chosen, std::string_view heading,
                      std::string_view action) {
  if (chosen.empty()) return draft.GiveUp(kNothing);
  draft.Say("{}", heading);
  for (const Record* record : chosen) {
    modification.patch.ApplyTo(shelf.Edit(record->name()));
    draft.Say("  {}", record->name());
    draft.Log(action, Named(record->name()), modification.info);
  }
  return {};
}

// Says for which users and clusters a new default is not among what they have.
Verdict CheckDefault(Draft& draft, std::string_view what, const std::string& value,
                     const std::map<std::string, Names>& users,
                     const std::function<bool(const std::string&, const std::string&)>& has) {
  Names lacking;
  for (const auto& [user, clusters] : users) {
    for (const std::string& cluster : clusters) {
      if (!has(user, cluster)) lacking.push_back(fmt::format("U = {} C = {}", user, cluster));
    }
  }
  draft.SayList(
      fmt::format(" Can't modify because these users aren't associated with new default {} '{}'...",
                  what, value),
      lacking);
  return lacking.empty() ? Verdict() : Verdict::Exit(1);
}

Verdict Rename(Ledger& ledger, const std::string& old_name, const std::string& name) {
  if (ledger.users.Find(name) != nullptr) return Verdict::Plain(" User {} already exists.", name);
  v1::UserEntry user = *ledger.users.Find(old_name);
  ledger.users.Remove(old_name);
  user.set_name(name);
  ledger.users.Put(std::move(user));
  for (const Place& place : ledger.Tree()) {
    if (place.association->user() != old_name) continue;
    v1::Association association = *place.association;
    ledger.associations.Remove(KeyOf(association));
    association.set_user(name);
    ledger.associations.Put(std::move(association));
  }
  return {};
}

// The users that the command means, each with the clusters that it means for them.
std::map<std::string, Names> ChooseUsers(const Modification& modification, const Ledger& ledger) {
  std::map<std::string, Names> users;
  for (const v1::Association* association : Choose(modification, ledger, kUser)) {
    Names& clusters = users[association->user()];
    if (!Contains(clusters, association->cluster())) clusters.push_back(association->cluster());
  }
  if (!modification.conditions.NarrowsAssociations(kUser)) {
    for (const v1::UserEntry* user : modification.conditions.Users(ledger)) {
      users.try_emplace(user->name(), Names{ledger.listing().cluster()});
    }
  }
  std::erase_if(users, [&](const auto& user) { return ledger.users.Find(user.first) == nullptr; });
  return users;
}

Verdict ModifyUserEntries(Draft& draft, const Modification& modification,
                          const std::map<std::string, Names>& users) {
  Ledger& ledger = draft.ledger;
  const Patch& patch = modification.patch;
  using Name = const std::string&;
  if (users.empty()) return draft.GiveUp(kNothing);
  if (patch.new_name && users.size() > 1) {
    return Verdict::Plain(" You can only rename one user at a time.");
  }
  if (const auto& account = patch.default_account) {
    RETURN_IF_REFUSED(CheckDefault(draft, "account", *account, users, [&](Name user, Name cluster) {
      return ledger.IsMember(cluster, *account, user);
    }));
  }
  if (const auto& key = patch.default_wckey) {
    RETURN_IF_REFUSED(CheckDefault(draft, "wckey", *key, users, [&](Name user, Name cluster) {
      return Contains(ledger.DefaultsOf(user, cluster).wckeys(), *key) ||
             Contains(patch.wckeys, *key);
    }));
  }
  draft.Say(" Modified users...");
  for (const auto& [name, clusters] : users) {
    patch.ApplyTo(ledger.users.Edit(name), clusters);
    draft.Say("  {}", name);
    draft.Log("Modify Users", Named(name), modification.info);
  }
  return {};
}

// Slurm tells users who try to change their own limits only that nothing was modified.
void ExplainAsOwnLimits(Draft& draft) {
  draft.explain = [](const Refusal& refusal) {
    if (refusal.error() != Error::kAccessDenied) return ExplainRefusal(refusal);
    PrintLine("{}", kNothing);
    return Verdict::Exit(1).Hint("limits are set by an operator, or the account's coordinator");
  };
}

}  // namespace

Verdict ModifyAccounts(Draft& draft, Words words) {
  Modification modification;
  RETURN_IF_REFUSED(ReadModification(kAccount, words, draft, modification));
  const Patch& patch = modification.patch;
  if (patch.parent && draft.ledger.accounts.Find(*patch.parent) == nullptr) {
    return Verdict::Plain(" Parent Account {} doesn't exist.", *patch.parent);
  }
  const Associations associations = Choose(modification, draft.ledger, kAccount);
  if (patch.resets_usage) RETURN_IF_REFUSED(ResetUsage(draft, modification, kAccount));
  if (patch.description || patch.organization) {
    std::vector<const v1::Account*> accounts = modification.conditions.Accounts(draft.ledger);
    if (modification.conditions.NarrowsAssociations(kAccount)) {
      std::erase_if(accounts, [&](const v1::Account* account) {
        return std::ranges::count(associations, account->name(), &v1::Association::account) == 0;
      });
    }
    RETURN_IF_REFUSED(ModifyRecords(draft, modification, draft.ledger.accounts, accounts,
                                    " Modified accounts...", "Modify Accounts"));
  }
  if (!patch.SetsAssociation()) return {};
  return ModifyAssociations(draft, modification, associations, " Modified account associations...");
}

Verdict ModifyUsers(Draft& draft, Words words) {
  Ledger& ledger = draft.ledger;
  Modification modification;
  RETURN_IF_REFUSED(ReadModification(kUser, words, draft, modification));
  const Patch& patch = modification.patch;
  const Associations associations = Choose(modification, ledger, kUser);
  const std::map<std::string, Names> users = ChooseUsers(modification, ledger);
  if (patch.resets_usage) RETURN_IF_REFUSED(ResetUsage(draft, modification, kUser));
  if (patch.admin_level || patch.default_account || patch.default_wckey || patch.new_name ||
      !patch.wckeys.empty()) {
    RETURN_IF_REFUSED(ModifyUserEntries(draft, modification, users));
  }
  if (patch.SetsAssociation()) {
    if (users.size() == 1 && users.contains(ledger.listing().user())) ExplainAsOwnLimits(draft);
    RETURN_IF_REFUSED(
        ModifyAssociations(draft, modification, associations, " Modified user associations..."));
  }
  if (!patch.new_name) return {};
  return Rename(ledger, users.begin()->first, ledger.UserNamed(*patch.new_name));
}

Verdict ModifyClusters(Draft& draft, Words words) {
  Modification modification;
  RETURN_IF_REFUSED(ReadModification(kCluster, words, draft, modification));
  const Patch& patch = modification.patch;
  draft.report += ClusterSettings(patch);
  const auto clusters = modification.conditions.Clusters(draft.ledger);
  if (clusters.empty()) return draft.GiveUp(kNothing);
  if (patch.classification || patch.features) {
    RETURN_IF_REFUSED(ModifyRecords(draft, modification, draft.ledger.clusters, clusters,
                                    " Modified cluster...", "Modify Clusters"));
  }
  if (!patch.SetsAssociation()) return {};
  Associations roots;
  for (const v1::ClusterEntry* cluster : clusters) {
    if (auto* root = draft.ledger.associations.Find({cluster->name(), kRoot})) {
      roots.push_back(root);
    }
  }
  return ModifyAssociations(draft, modification, roots,
                            " Modified cluster defaults for associations...");
}

Verdict ModifyQos(Draft& draft, Words words) {
  Modification modification;
  RETURN_IF_REFUSED(ReadModification(kQos, words, draft, modification));
  const auto chosen = modification.conditions.Qos(draft.ledger);
  if (modification.patch.resets_usage && !chosen.empty()) {
    SayWhereUsageIsReset(draft, modification.conditions);
    for (const v1::Qos* qos : chosen) draft.reset_usage.add_qos()->set_name(qos->name());
    if (ReadClauses(words).set.size() == 1) return {};
  }
  return ModifyRecords(draft, modification, draft.ledger.qos, chosen, " Modified qos...",
                       "Modify QOS");
}

}  // namespace sluice::cli::accounts
