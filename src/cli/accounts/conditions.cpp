#include "cli/accounts/conditions.h"

#include "cli/accounts/enumerations.h"
#include "common/base/strings.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

struct Key {
  Spelling spelling;
  Entities entities;
  By by;
};

constexpr Entities kInTree = kAccount | kAssociation | kUser;
constexpr Entities kInTime = kEvent | kJob | kReservation | kTransaction;

// clang-format off
constexpr Key kKeys[] = {
  {{"Accounts|Acct"}, kInTree | kCoordinator | kTransaction, By::kAccounts},
  {{"Actions", 4}, kTransaction, By::kActions},
  {{"Actors", 4}, kTransaction, By::kActors},
  {{"AdminLevel", 2}, kUser, By::kAdminLevels},
  {{"Clusters"}, kInTree | kInTime | kCluster | kQos | kWckey, By::kClusters},
  {{"Classification", 3}, kCluster, By::kClassifications},
  {{"CondFlags", 2}, kEvent, By::kFlags},
  {{"DefaultAccount", 8}, kUser, By::kDefaultAccounts},
  {{"DefaultQOS", 8}, kInTree, By::kDefaultQos},
  {{"DefaultWCKey", 8}, kUser, By::kDefaultWckeys},
  {{"Descriptions"}, kAccount | kQos, By::kDescriptions},
  {{"EndTime"}, kInTime, By::kEnd},
  {{"Events", 2}, kEvent, By::kEventKinds},
  {{"Federations|RPCVersions", 3}, kCluster, By::kLacking},
  {{"Format"}, kAnyEntity & ~(kCoordinator | kJob), By::kFormat},
  {{"IDs|Associations"}, kInTree, By::kIds},
  {{"IDs"}, kQos | kTres, By::kIds},
  {{"IDs"}, kReservation | kTransaction | kWckey, By::kLacking},
  {{"JobIDs"}, kJob, By::kIds},
  {{"MaxCPUs", 2}, kEvent, By::kMaxCpus},
  {{"MinCPUs", 2}, kEvent, By::kMinCpus},
  {{"Nodes"}, kEvent, By::kNodes},
  {{"Nodes", 2}, kReservation, By::kNodes},
  {{"Organizations"}, kAccount, By::kOrganizations},
  {{"Partitions", 3}, kInTree, By::kPartitions},
  {{"Parents", 4}, kInTree, By::kParents},
  {{"PreemptMode", 8}, kQos, By::kPreemptModes},
  {{"QosLevel"}, kInTree | kQos, By::kQosNames},
  {{"Reasons"}, kEvent, By::kReasons},
  {{"StartTime"}, kInTime, By::kStart},
  {{"States"}, kEvent, By::kStates},
  {{"Types"}, kTres, By::kTypes},
  {{"Users"}, kInTree | kCoordinator | kEvent | kJob | kTransaction | kWckey, By::kUsers},
  {{"WCKeys"}, kJob | kUser | kWckey, By::kWckeys},
};

constexpr Key kSwitches[] = {
  {{"All_Clusters", 5}, kEvent, By::kAllClusters},
  {{"All_Time", 5}, kEvent, By::kAllTime},
  {{"OnlyDefaults", 5}, kInTree, By::kOnlyDefaults},
  {{"Tree", 4}, kInTree, By::kTree},
  {{"WithAssociations", 5}, kInTree | kTransaction, By::kWithAssociations},
  {{"WithCoordinators", 5}, kAccount | kUser, By::kWithCoordinators},
  {{"WithDeleted", 5}, kInTree | kCluster | kQos | kTres | kWckey, By::kWithDeleted},
  {{"WithFed", 5}, kCluster, By::kWithFederation},
  {{"WithRawQOSLevel", 5}, kInTree, By::kWithRawQos},
  {{"WithSubAccounts", 5}, kInTree, By::kWithSubAccounts},
  {{"WOLimits", 3}, kAssociation | kCluster, By::kWithoutLimits},
  {{"WOPInfo", 4}, kInTree, By::kWithoutParentInfo},
  {{"WOPLimits", 4}, kInTree, By::kWithoutParentLimits},
};

// What a word by itself is taken for, and "Name=" unless that is another key.
constexpr std::pair<Entity, By> kOwnKeys[] = {
  {kAccount, By::kAccounts}, {kAssociation, By::kIds}, {kCluster, By::kClusters},
  {kCoordinator, By::kUsers}, {kEvent, By::kNodes}, {kJob, By::kIds}, {kQos, By::kQosNames},
  {kReservation, By::kNames}, {kTransaction, By::kLacking}, {kTres, By::kNames},
  {kUser, By::kUsers}, {kWckey, By::kWckeys},
};

constexpr Key kPlacingKeys[] = {
  {{"Accounts|Acct"}, kAccount | kCoordinator | kUser, By::kAccounts},
  {{"Clusters"}, kHolders, By::kClusters},
  {{"Partitions", 3}, kUser, By::kPartitions},
  {{"Users"}, kCoordinator | kUser, By::kUsers},
};
// clang-format on

std::optional<By> OwnKey(Entity entity, const Term& term) {
  if (!term.bare && !Spelling{"Names"}.Allows(term.key)) return std::nullopt;
  return std::ranges::find(kOwnKeys, entity, &std::pair<Entity, By>::first)->second;
}

// Gives a value the one form in which it is compared.
Verdict Normalize(By key, Term& term) {
  if (key == By::kLacking) return Unsupported(term.word);
  if (key == By::kAdminLevels) {
    const auto level = ParseAdminLevel(term.value);
    if (!level) return Verdict::Error("Invalid value for AdminLevel ({})", term.value);
    term.value = AdminLevelName(*level);
  }
  if (key == By::kMaxCpus || key == By::kMinCpus) {
    if (!ParseNumber<int64_t>(term.value)) {
      return Verdict::Error("Invalid value for {} ({})", term.key, term.value);
    }
  }
  return {};
}

template <typename Record, typename Test>
std::vector<const Record*> Pick(const Shelf<Record>& shelf, const Test& test) {
  std::vector<const Record*> picked;
  for (const auto& [key, record] : shelf.all()) {
    if (test(record)) picked.push_back(&record);
  }
  return picked;
}

}  // namespace

std::optional<By> PlacingKey(Entity entity, const Term& term) {
  if (const auto own = OwnKey(entity, term)) return own;
  const Key* key = FindSpelled(kPlacingKeys, term.key, entity);
  return key != nullptr ? std::optional(key->by) : std::nullopt;
}

Verdict Conditions::Read(Entity entity, std::span<const Term> terms) {
  for (Term term : terms) {
    const Key* key =
        term.bare ? FindSpelled(kSwitches, term.key, entity) : FindSpelled(kKeys, term.key, entity);
    const std::optional<By> by = key != nullptr ? key->by : OwnKey(entity, term);
    if (!by || !term.sign.empty()) {
      return Verdict::Plain(
          " Unknown condition: {}{}", term.word,
          (entity & (kHolders | kQos)) != 0 ? "\n Use keyword 'set' to modify value" : "");
    }
    RETURN_IF_REFUSED(Normalize(*by, term));
    Add(*by, term);
  }
  if (entity == kJob) return {};
  for (const std::string& id : Of(By::kIds)) {
    if (ParseNumber<uint32_t>(id)) continue;
    return Verdict::Error("Invalid value for {} ({})", entity == kAssociation ? "AssocId" : "ID",
                          id);
  }
  return {};
}

Verdict Conditions::Read(Entity entity, Words words) {
  const Clauses clauses = ReadClauses(words);
  RETURN_IF_REFUSED(Read(entity, clauses.where));
  return Read(entity, clauses.set);
}

void Conditions::Add(By key, const Term& term) {
  Values& values = given_[key];
  if (key == By::kFormat || key == By::kNodes || key == By::kStart || key == By::kEnd) {
    values.items.push_back(term.value);
    return;
  }
  for (std::string& item : Items(term.value)) {
    if (values.in_lower_case.insert(ToLower(item)).second) values.items.push_back(std::move(item));
  }
  values.in_lower_case.insert(ToLower(term.value));
}

bool Conditions::NarrowsAssociations(Entity entity) const {
  const By keys[] = {entity == kUser ? By::kAccounts : By::kUsers,
                     By::kClusters,
                     By::kDefaultQos,
                     By::kIds,
                     By::kParents,
                     By::kPartitions,
                     By::kQosNames};
  return std::ranges::any_of(keys, [this](By key) { return Has(key); });
}

const Names& Conditions::Of(By key) const {
  static const Names none;
  const auto found = given_.find(key);
  return found == given_.end() ? none : found->second.items;
}

Names Conditions::InLowerCase(By key) const {
  Names names;
  for (const std::string& name : Of(key)) names.push_back(ToLower(name));
  return names;
}

bool Conditions::Admit(By key, std::string_view value) const {
  const auto found = given_.find(key);
  return found == given_.end() || found->second.in_lower_case.contains(ToLower(value));
}

Verdict Conditions::ReadTime(By key, int64_t& time) const {
  if (!Has(key)) return {};
  const auto parsed = ParseTime(Of(key).back(), WallClock(), Tense::kPast);
  if (!parsed.ok()) return Verdict::Failed("", parsed.refusal());
  // To the controller, 0 is no time at all.
  time = std::max<int64_t>(ToUnix(*parsed), 1);
  return {};
}

bool Conditions::Admit(const v1::Account& account) const {
  return Admit(By::kDescriptions, account.description()) &&
         Admit(By::kOrganizations, account.organization());
}

bool Conditions::Admit(const v1::UserEntry& user) const {
  Names accounts;
  Names default_wckeys;
  Names wckeys;
  for (const auto& [cluster, defaults] : user.clusters()) {
    if (!Admit(By::kClusters, cluster)) continue;
    accounts.push_back(defaults.account());
    default_wckeys.push_back(defaults.wckey());
    wckeys.insert(wckeys.end(), defaults.wckeys().begin(), defaults.wckeys().end());
  }
  return Admit(By::kAdminLevels, AdminLevelName(user.admin_level())) &&
         AdmitAny(By::kDefaultAccounts, accounts) && AdmitAny(By::kDefaultWckeys, default_wckeys) &&
         AdmitAny(By::kWckeys, wckeys);
}

bool Conditions::Admit(const Ledger& ledger, const v1::Association& association) const {
  if (!Admit(By::kUsers, association.user()) || !Admit(By::kClusters, association.cluster())) {
    return false;
  }
  const v1::Association* named = &association;
  while (named != nullptr && !Admit(By::kAccounts, named->account())) {
    named = Has(By::kWithSubAccounts) ? ledger.Above(*named) : nullptr;
  }
  const v1::Account* account = ledger.accounts.Find(association.account());
  const v1::UserEntry* user = ledger.users.Find(association.user());
  return named != nullptr && Admit(By::kPartitions, association.partition()) &&
         Admit(By::kParents, association.parent()) &&
         Admit(By::kIds, std::to_string(association.id())) &&
         Admit(By::kDefaultQos, association.effective().default_qos()) &&
         AdmitAny(By::kQosNames, association.effective().qos()) &&
         (account == nullptr || Admit(*account)) && (user == nullptr || Admit(*user)) &&
         (!Has(By::kOnlyDefaults) ||
          ledger.DefaultsOf(association.user(), association.cluster()).account() ==
              association.account());
}

std::vector<Place> Conditions::Associations(const Ledger& ledger) const {
  std::vector<Place> places = ledger.Tree();
  std::erase_if(places, [&](const Place& place) { return !Admit(ledger, *place.association); });
  return places;
}

std::vector<const v1::Account*> Conditions::Accounts(const Ledger& ledger) const {
  return Pick(ledger.accounts, [this](const v1::Account& account) {
    return Admit(By::kAccounts, account.name()) && Admit(account);
  });
}

std::vector<const v1::UserEntry*> Conditions::Users(const Ledger& ledger) const {
  return Pick(ledger.users, [this](const v1::UserEntry& user) {
    return Admit(By::kUsers, user.name()) && Admit(user);
  });
}

std::vector<const v1::ClusterEntry*> Conditions::Clusters(const Ledger& ledger) const {
  return Pick(ledger.clusters, [this](const v1::ClusterEntry& cluster) {
    return Admit(By::kClusters, cluster.name()) &&
           Admit(By::kClassifications, cluster.classification());
  });
}

std::vector<const v1::Qos*> Conditions::Qos(const Ledger& ledger) const {
  std::vector<const v1::Qos*> list = ledger.QosById();
  std::erase_if(list, [this](const v1::Qos* qos) {
    return !Admit(By::kQosNames, qos->name()) || !Admit(By::kDescriptions, qos->description()) ||
           !Admit(By::kIds, std::to_string(qos->id())) ||
           !Admit(By::kPreemptModes, PreemptModeName(qos->preempt_mode()));
  });
  return list;
}

}  // namespace sluice::cli::accounts
