#include <ctime>

#include "cli/accounts/actions.h"
#include "cli/accounts/listing.h"
#include "cli/format/job_row.h"
#include "cli/format/node_fields.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::cli::accounts {
namespace {

using Entry = v1::JournalEntry;

int64_t Midnight(int days_ago) {
  std::tm day = LocalTime(ToUnix(WallClock()));
  day.tm_mday -= days_ago;
  day.tm_hour = day.tm_min = day.tm_sec = 0;
  day.tm_isdst = -1;
  return std::mktime(&day);
}

// Lists the entries that `describe` makes a row of. The conditions may replace the request's times.
Verdict ListJournal(Session& session, Listing& listing, v1::JournalRequest request,
                    std::string_view format, const std::function<bool(Row&)>& describe) {
  int64_t start = request.start_time();
  int64_t end = request.end_time();
  RETURN_IF_REFUSED(listing.conditions().ReadTime(By::kStart, start));
  RETURN_IF_REFUSED(listing.conditions().ReadTime(By::kEnd, end));
  request.set_start_time(start);
  request.set_end_time(end);
  RETURN_IF_REFUSED(listing.Begin(format));
  RETURN_IF_REFUSED(session.client.Stream(kReadJournal, request, [&](const v1::JournalPage& page) {
    for (const Entry& entry : page.entries()) {
      Row row{.cluster = listing.ledger().listing().cluster(), .entry = &entry};
      if (describe(row) && listing.conditions().Admit(By::kClusters, row.cluster)) {
        listing.Write(row);
      }
    }
  }));
  return {};
}

// The name that a line of the log gives under `key`, or as that of one of these `records`.
std::string NameIn(const v1::Transaction& line, std::string_view key, std::string_view records) {
  const std::string& where = line.where();
  const bool is_own = line.action().ends_with(records);
  if (is_own && line.action().starts_with("Add")) return where;
  const std::string lead = fmt::format("{}='", is_own ? "name" : key);
  const size_t start = where.find(lead);
  if (start == std::string::npos) return "";
  const size_t end = std::min(where.find("', ", start), where.size() - 1);
  return where.substr(start + lead.size(), end - start - lead.size());
}

// Whether there is no condition on nodes, or the hostlist has one of them.
bool HasWantedNode(const std::set<std::string>& wanted, const std::string& hostlist) {
  if (wanted.empty()) return true;
  const auto nodes = ExpandHostlist(hostlist);
  return nodes.ok() && std::ranges::any_of(*nodes, [&wanted](const std::string& node) {
           return wanted.contains(node);
         });
}

Verdict WantedNodes(const Conditions& conditions, std::set<std::string>& wanted) {
  ASSIGN_OR_RETURN(const Names names, ExpandHostlist(Join(conditions.Of(By::kNodes))));
  wanted.insert(names.begin(), names.end());
  return {};
}

bool HasWantedCpus(const Conditions& conditions, const TresList& tres) {
  const auto bound = [&conditions](By key, int64_t fallback) {
    return ParseNumber<int64_t>(Join(conditions.Of(key))).value_or(fallback);
  };
  const int64_t cpus = TresCount(tres, "cpu");
  return cpus >= bound(By::kMinCpus, 0) && cpus <= bound(By::kMaxCpus, INT64_MAX);
}

}  // namespace

Verdict ShowTransactions(Session& session, Words words) {
  Listing listing(session, kTransaction);
  RETURN_IF_REFUSED(listing.Open(words));
  const Conditions& conditions = listing.conditions();
  std::string format = "Time,Action,Actor,Where,Info";
  if (session.with_associations || conditions.Has(By::kWithAssociations)) {
    format += ",User,Account,Cluster";
  }
  v1::JournalRequest request;
  request.add_kinds(Entry::TRANSACTION);
  return ListJournal(session, listing, request, format, [&conditions](Row& row) {
    const v1::Transaction& line = row.entry->transaction();
    row.cluster = line.cluster();
    row.account = NameIn(line, "acct", "Accounts");
    row.user = NameIn(line, "user", "Users");
    if (line.action().ends_with("Coord")) {
      row.user = line.where();
      row.account = line.info();
    }
    return conditions.Admit(By::kActions, line.action()) &&
           conditions.Admit(By::kActors, line.actor()) &&
           conditions.Admit(By::kAccounts, row.account) && conditions.Admit(By::kUsers, row.user);
  });
}

Verdict ShowEvents(Session& session, Words words) {
  Listing listing(session, kEvent);
  RETURN_IF_REFUSED(listing.Open(words));
  const Conditions& conditions = listing.conditions();
  for (const std::string& kind : conditions.InLowerCase(By::kEventKinds)) {
    if (ListContains("all,cluster,node", kind)) continue;
    return Verdict::Plain(" Unknown event type: '{}'  Valid events are Cluster and Node.", kind);
  }
  if (!conditions.Admit(By::kFlags, "Open")) {
    return Verdict::Error("Invalid value for CondFlags ({})", Join(conditions.Of(By::kFlags)));
  }
  std::set<std::string> nodes;
  RETURN_IF_REFUSED(WantedNodes(conditions, nodes));
  const auto wants = [&conditions](std::string_view kind) {
    return conditions.Admit(By::kEventKinds, kind) || conditions.Admit(By::kEventKinds, "all");
  };
  const bool only_open =
      conditions.Has(By::kFlags) ||
      (conditions.Has(By::kStates) && !conditions.Has(By::kStart) && !conditions.Has(By::kAllTime));
  v1::JournalRequest request;
  request.add_kinds(Entry::NODE);
  request.add_kinds(Entry::CLUSTER);
  request.set_start_time(conditions.Has(By::kAllTime) ? 0 : Midnight(1));
  const std::string_view format = wants("node") ? "Cluster,NodeName,Start,End,State,Reason,User"
                                                : "Cluster,TRES,Start,End,ClusterNodes";
  return ListJournal(session, listing, request, format, [&](Row& row) {
    const Entry& entry = *row.entry;
    const Entry::NodeEvent& node = entry.node();
    if (only_open && (!entry.has_node() || entry.end_time() != 0)) return false;
    return wants(entry.has_node() ? "node" : "cluster") && HasWantedNode(nodes, node.node()) &&
           HasWantedCpus(conditions, entry.has_node() ? node.tres() : entry.cluster().tres()) &&
           conditions.Admit(By::kStates, node.state()) &&
           conditions.Admit(By::kReasons, node.reason()) &&
           conditions.Admit(By::kUsers, entry.has_node() ? UserName(node.reason_uid()) : "");
  });
}

Verdict ShowReservations(Session& session, Words words) {
  Listing listing(session, kReservation);
  RETURN_IF_REFUSED(listing.Open(words));
  const Conditions& conditions = listing.conditions();
  std::set<std::string> nodes;
  RETURN_IF_REFUSED(WantedNodes(conditions, nodes));
  v1::JournalRequest request;
  request.add_kinds(Entry::RESERVATION);
  request.set_start_time(Midnight(0));
  return ListJournal(session, listing, request, "Cluster,Name%15,TRES%30,Start,End,UnusedWall",
                     [&](Row& row) {
                       row.name = row.entry->reservation().name();
                       return conditions.Admit(By::kNames, row.name) &&
                              HasWantedNode(nodes, row.entry->reservation().nodes());
                     });
}

}  // namespace sluice::cli::accounts
