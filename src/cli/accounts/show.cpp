#include "cli/accounts/actions.h"
#include "cli/accounts/limits.h"
#include "cli/accounts/listing.h"
#include "common/base/strings.h"
#include "common/base/users.h"

namespace sluice::cli::accounts {
namespace {

// Lists accounts or users, each on one line or, with associations, on one for each of those.
template <typename Record>
Verdict ShowHolders(const Session& session, Listing& listing, Entity entity,
                    const std::vector<const Record*>& records, std::string format,
                    std::string_view association_format) {
  const Conditions& conditions = listing.conditions();
  const bool joined = session.with_associations || conditions.Has(By::kWithAssociations);
  if (joined) format += association_format;
  if (conditions.Has(By::kWithCoordinators)) format += ",Coordinators";
  RETURN_IF_REFUSED(listing.Begin(format));

  std::map<std::string, std::vector<Place>> places;
  for (const Place& place : conditions.Associations(listing.ledger())) {
    const v1::Association& association = *place.association;
    places[entity == kUser ? association.user() : association.account()].push_back(place);
  }
  for (const Record* record : records) {
    Row row;
    if constexpr (std::is_same_v<Record, v1::UserEntry>) {
      row.user = record->name();
      row.user_entry = record;
    } else {
      row.account = record->name();
      row.account_entry = record;
    }
    const std::vector<Place>& own = places[record->name()];
    if (!joined || own.empty()) {
      if (joined || !own.empty() || !conditions.NarrowsAssociations(entity)) listing.Write(row);
      continue;
    }
    for (const Place& place : own) {
      row.Set(place);
      listing.Write(row);
    }
  }
  return {};
}

Verdict DescribeOwnCluster(Session& session, const Ledger& ledger, ClusterFacts& facts) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  facts.host = settings->controllers.front().address;
  facts.port = settings->slurmctld_port;
  facts.tres = ledger.listing().tres();
  v1::DescribeRequest request;
  request.set_all_partitions(true);
  ASSIGN_OR_RETURN(const v1::ClusterDescription cluster, session.client.Call(kDescribe, request));
  for (const v1::Node& node : cluster.nodes()) facts.nodes.push_back(node.name());
  return {};
}

}  // namespace

Verdict ShowAccounts(Session& session, Words words) {
  Listing listing(session, kAccount);
  RETURN_IF_REFUSED(listing.Open(words));
  std::vector<const v1::Account*> accounts = listing.conditions().Accounts(listing.ledger());
  if (listing.conditions().Has(By::kWithSubAccounts)) {
    std::set<std::string> names;
    for (const Place& place : listing.conditions().Associations(listing.ledger())) {
      names.insert(place.association->account());
    }
    accounts.clear();
    for (const auto& [name, account] : listing.ledger().accounts.all()) {
      if (names.contains(name)) accounts.push_back(&account);
    }
  }
  return ShowHolders(session, listing, kAccount, accounts, "Account,Description,Organization",
                     ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,"
                     "GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,"
                     "MaxCPUMins,QOS,DefaultQOS");
}

Verdict ShowUsers(Session& session, Words words) {
  Listing listing(session, kUser);
  RETURN_IF_REFUSED(listing.Open(words));
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  return ShowHolders(session, listing, kUser, listing.conditions().Users(listing.ledger()),
                     settings->track_wckey ? "User,DefaultAccount,DefaultWCKey,AdminLevel"
                                           : "User,DefaultAccount,AdminLevel",
                     ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,"
                     "MaxWall,MaxCPUMins,QOS,DefaultQOS");
}

Verdict ShowAssociations(Session& session, Words words) {
  Listing listing(session, kAssociation);
  RETURN_IF_REFUSED(listing.Open(words));
  const Conditions& conditions = listing.conditions();
  std::string format = "Cluster,Account,User,Partition";
  if (!conditions.Has(By::kWithoutLimits)) {
    format +=
        ",Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
        "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins";
  }
  RETURN_IF_REFUSED(listing.Begin(format));
  std::map<const v1::Association*, size_t> indents;
  for (const Place& place : conditions.Associations(listing.ledger())) {
    Row row;
    row.Set(place);
    if (conditions.Has(By::kTree)) {
      const auto above = indents.find(listing.ledger().Above(*place.association));
      row.indent = above == indents.end() ? 0 : above->second + 1;
      indents[place.association] = row.indent;
    }
    listing.Write(row);
  }
  return {};
}

Verdict ShowClusters(Session& session, Words words) {
  Listing listing(session, kCluster);
  RETURN_IF_REFUSED(listing.Open(words));
  const Ledger& ledger = listing.ledger();
  ClusterFacts own;
  const ClusterFacts other;
  RETURN_IF_REFUSED(DescribeOwnCluster(session, ledger, own));
  std::string format = "Cluster,ControlHost,ControlPort,RPC";
  if (!listing.conditions().Has(By::kWithoutLimits)) {
    format += ",Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
  }
  if (listing.conditions().Has(By::kWithFederation)) format += ",Federation,ID,Features,FedState";
  RETURN_IF_REFUSED(listing.Begin(format));
  for (const v1::ClusterEntry* cluster : listing.conditions().Clusters(ledger)) {
    listing.Write({.cluster = cluster->name(),
                   .id = 0,
                   .cluster_entry = cluster,
                   .facts = cluster->name() == ledger.listing().cluster() ? &own : &other,
                   .place = {ledger.associations.Find({cluster->name(), kRoot})}});
  }
  return {};
}

Verdict ShowQos(Session& session, Words words) {
  Listing listing(session, kQos);
  RETURN_IF_REFUSED(listing.Open(words));
  RETURN_IF_REFUSED(listing.Begin(
      "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,"
      "UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,"
      "MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,"
      "MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES"));
  for (const v1::Qos* qos : listing.conditions().Qos(listing.ledger())) {
    listing.Write({.name = qos->name(), .id = qos->id(), .qos = qos});
  }
  return {};
}

Verdict ShowTresTypes(Session& session, Words words) {
  Listing listing(session, kTres);
  RETURN_IF_REFUSED(listing.Open(words));
  RETURN_IF_REFUSED(listing.Begin("Type,Name%15,ID"));
  const Conditions& conditions = listing.conditions();
  int position = 0;
  for (const v1::Tres& tres : listing.ledger().listing().tres()) {
    const auto [type, name] = SplitOnce(tres.name(), '/');
    const Row row{.name = std::string(name.value_or("")),
                  .id = TresId(position++),
                  .type = std::string(type)};
    if ((conditions.Admit(By::kTypes, row.type) || conditions.Admit(By::kTypes, tres.name())) &&
        conditions.Admit(By::kNames, row.name) &&
        conditions.Admit(By::kIds, std::to_string(*row.id))) {
      listing.Write(row);
    }
  }
  return {};
}

Verdict ShowWckeys(Session& session, Words words) {
  Listing listing(session, kWckey);
  RETURN_IF_REFUSED(listing.Open(words));
  RETURN_IF_REFUSED(listing.Begin("WCKey,Cluster,User"));
  const Conditions& conditions = listing.conditions();
  std::set<std::tuple<std::string, std::string, std::string>> rows;
  for (const v1::UserEntry* user : conditions.Users(listing.ledger())) {
    for (const auto& [cluster, defaults] : user->clusters()) {
      for (const std::string& key : defaults.wckeys()) rows.emplace(cluster, key, user->name());
    }
  }
  for (const auto& [cluster, key, user] : rows) {
    if (!conditions.Admit(By::kClusters, cluster) || !conditions.Admit(By::kWckeys, key)) continue;
    listing.Write({.cluster = cluster, .user = user, .name = key});
  }
  return {};
}

Verdict ShowProblems(Session& session, Words words) {
  Listing listing(session, kAssociation);
  RETURN_IF_REFUSED(listing.Open(words));
  RETURN_IF_REFUSED(listing.Begin("Cluster,Account,User,Problem"));
  const Ledger& ledger = listing.ledger();
  const Conditions& conditions = listing.conditions();
  std::set<std::string_view> accounts;
  std::set<std::string_view> users;
  for (const auto& [key, association] : ledger.associations.all()) {
    accounts.insert(key.account);
    users.insert(key.user);
  }
  for (const v1::Account* account : conditions.Accounts(ledger)) {
    if (accounts.contains(account->name())) continue;
    listing.Write({.account = account->name(), .problem = "Account has no Associations"});
  }
  for (const Place& place : conditions.Associations(ledger)) {
    if (!place.association->user().empty() || place.right != place.left + 1) continue;
    Row row{.problem = "Account has no users"};
    row.Set(place);
    listing.Write(row);
  }
  for (const v1::UserEntry* user : conditions.Users(ledger)) {
    if (!FindUser(user->name())) {
      listing.Write({.user = user->name(), .problem = "User does not have a uid"});
    } else if (!users.contains(user->name())) {
      listing.Write({.user = user->name(), .problem = "User has no Associations"});
    }
  }
  return {};
}

}  // namespace sluice::cli::accounts
