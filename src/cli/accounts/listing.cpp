#include "cli/accounts/listing.h"

#include "cli/accounts/enumerations.h"
#include "cli/accounts/patch.h"
#include "cli/format/job_row.h"
#include "cli/format/node_fields.h"
#include "cli/format/reservation_text.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "common/notation/time.h"

namespace sluice::cli::accounts {
namespace {

using Text = std::string;

// The protocol of the release of Slurm that Sluice follows.
constexpr int kRpcVersion = 11520;

template <typename Message>
const Message& OrEmpty(const Message* message) {
  return message != nullptr ? *message : Message::default_instance();
}

struct Cell {
  const Row& row;
  const Listing& listing;
  const Ledger& ledger = listing.ledger();
  const Conditions& conditions = listing.conditions();

  const v1::Association& association() const { return OrEmpty(row.place.association); }
  const v1::Qos& qos() const { return OrEmpty(row.qos); }
  const v1::JournalEntry& entry() const { return OrEmpty(row.entry); }

  bool inherits() const {
    return !conditions.Has(By::kWithoutParentLimits) && !conditions.Has(By::kWithoutParentInfo);
  }
  const v1::AssociationRules& rules() const {
    return inherits() ? association().effective() : association().rules();
  }
  const Limits& limits() const { return row.qos != nullptr ? qos().limits() : rules().limits(); }

  // On the cluster that was asked for, or else on this one.
  const v1::UserEntry::Defaults& defaults() const {
    const Names asked = conditions.InLowerCase(By::kClusters);
    return ledger.DefaultsOf(row.user_entry != nullptr ? row.user : "",
                             asked.size() == 1 ? asked.front() : ledger.listing().cluster());
  }
};
using C = const Cell&;

template <typename Value>
Text If(bool condition, const Value& value) {
  return condition ? fmt::format("{}", value) : "";
}

Text Factor(bool present, double factor) { return If(present, fmt::format("{:f}", factor)); }

Text Share(C c) {
  if (c.association().uses_parent_share()) return "parent";
  return If(c.row.place.association, c.association().shares());
}

Text Priority(C c) {
  return c.row.qos != nullptr ? std::to_string(c.qos().priority())
                              : If(c.rules().has_priority(), c.rules().priority());
}

Text QosList(C c) {
  if (!c.conditions.Has(By::kWithRawQos) || !c.inherits()) return SortedList(c.rules().qos());
  Names items;
  for (auto* step = c.row.place.association; step != nullptr; step = c.ledger.Above(*step)) {
    items.insert(items.end(), step->rules().qos().begin(), step->rules().qos().end());
    if (ReplacesInherited(step->rules())) break;
  }
  return SortedList(items);
}

Text QosIds(C c) {
  std::vector<uint32_t> ids;
  for (const v1::Qos* qos : c.ledger.QosById()) {
    if (Contains(c.rules().qos(), qos->name())) ids.push_back(qos->id());
  }
  return Join(ids);
}

Text ParentId(C c) {
  if (c.row.place.association == nullptr) return "";
  return std::to_string(OrEmpty(c.ledger.Above(c.association())).id());
}

// "/science/physics/0-alice/gpu/"
Text Lineage(C c) {
  const v1::Association& own = c.association();
  Text path = own.user().empty() ? "" : fmt::format("0-{}/", own.user());
  if (!own.partition().empty()) path += own.partition() + '/';
  for (auto* step = c.row.place.association; step != nullptr; step = c.ledger.Above(*step)) {
    if (step->user().empty()) path.insert(0, If(!step->parent().empty(), step->account()) + '/');
  }
  return path;
}

// Of an account, those of the accounts above it too; for a user, the accounts below too.
Text Coordinators(C c) {
  if (!c.conditions.Has(By::kWithCoordinators)) return "";
  const auto covers = [&c](const v1::UserEntry& user, const Text& account) {
    return std::ranges::any_of(user.coordinates(), [&](const Text& top) {
      return top == account || std::ranges::any_of(c.ledger.clusters.all(), [&](const auto& each) {
               const v1::Association* found = c.ledger.associations.Find({each.first, account});
               return found != nullptr && c.ledger.IsWithin(*found, top);
             });
    });
  };
  Names names;
  if (c.row.user_entry == nullptr) {
    for (const v1::UserEntry* user : c.listing.coordinators()) {
      if (covers(*user, c.row.account)) names.push_back(user->name());
    }
  } else if (!c.row.user_entry->coordinates().empty()) {
    for (const auto& [name, account] : c.ledger.accounts.all()) {
      if (covers(*c.row.user_entry, name)) names.push_back(name);
    }
  }
  return Join(names);
}

Text Description(C c) {
  return c.row.qos != nullptr ? c.qos().description() : OrEmpty(c.row.account_entry).description();
}

Text Flags(C c) {
  if (c.entry().has_reservation()) return ReservationFlags(c.entry().reservation());
  return c.row.cluster_entry != nullptr ? "None" : QosFlagNames(c.qos());
}

Text Tres(C c) {
  const v1::JournalEntry& entry = c.entry();
  return ShowTres(c.row.facts != nullptr ? c.row.facts->tres
                  : entry.has_node()     ? entry.node().tres()
                  : entry.has_cluster()  ? entry.cluster().tres()
                                         : entry.reservation().tres(),
                  {}, true);
}

Text Nodes(C c) {
  if (c.row.facts != nullptr) return FoldHostlist(c.row.facts->nodes);
  return c.entry().has_node() ? c.entry().node().node() : c.entry().reservation().nodes();
}

Text Length(C c) {
  const int64_t end = c.entry().end_time() != 0 ? c.entry().end_time() : ToUnix(WallClock());
  return If(c.row.entry, FormatDuration(Duration{end - c.entry().start_time()}));
}

Text Start(C c) { return If(c.row.entry, ShowTime(c.entry().start_time(), "Unknown")); }

Text User(C c) {
  if (!c.entry().has_node()) return c.row.user;
  const uint32_t uid = c.entry().node().reason_uid();
  return fmt::format("{}({})", UserName(uid), uid);
}

Text StateNumber(C c) {
  constexpr std::pair<std::string_view, int> kNumbers[] = {
      {"DOWN", 1}, {"DRAIN", 0x200}, {"FAIL", 0x2000}};
  int number = 0;
  for (const auto& [state, bits] : kNumbers) number |= c.entry().node().state() == state ? bits : 0;
  return If(c.row.entry, number);
}

Text ReservationAssociations(C c) {
  const v1::Reservation& reservation = c.entry().reservation();
  const auto passes = [](const Text& list, const auto& has) {
    const bool excludes = list.starts_with('-');
    return list.empty() || std::ranges::any_of(Items(list), [&](const Text& item) {
                             return has(item.substr(excludes ? 1 : 0));
                           }) != excludes;
  };
  std::set<uint32_t> ids;
  if (reservation.users().empty() && reservation.accounts().empty()) return "";
  for (const auto& [key, each] : c.ledger.associations.all()) {
    const v1::Association& association = each;
    if (key.cluster == c.row.cluster &&
        passes(reservation.users(), [&](const Text& user) { return association.user() == user; }) &&
        passes(reservation.accounts(),
               [&](const Text& account) { return c.ledger.IsWithin(association, account); })) {
      ids.insert(association.id());
    }
  }
  return Join(ids);
}

struct Field {
  Spelling spelling;
  std::string_view title;
  int width;
  // Null for what Sluice does not record.
  Text (*text)(C) = nullptr;
};

constexpr int kTreeWidth = -20;

// clang-format off
constexpr Field kFields[] = {
  {{"Account|Acct", 3}, "Account", 10, [](C c) { return Text(c.row.indent, ' ') + c.row.account; }},
  {{"Action", 4}, "Action", 20, [](C c) { return c.entry().transaction().action(); }},
  {{"Actor", 4}, "Actor", 10, [](C c) { return c.entry().transaction().actor(); }},
  {{"AdminLevel", 2}, "Admin", 9, [](C c) {
     return If(c.row.user_entry, AdminLevelName(OrEmpty(c.row.user_entry).admin_level())); }},
  {{"Associations", 2}, "Assocs", 10, ReservationAssociations},
  {{"Classification", 3}, "Class", 9,
   [](C c) { return OrEmpty(c.row.cluster_entry).classification(); }},
  {{"Clusters", 2}, "Cluster", 10, [](C c) { return c.row.cluster; }},
  {{"ClusterNodes", 8}, "Cluster Nodes", 20, [](C c) { return c.entry().cluster().nodes(); }},
  {{"Comment", 3}, "Comment", 20, [](C c) { return c.association().comment(); }},
  {{"ControlHost", 8}, "ControlHost", 15, [](C c) { return c.row.facts ? c.row.facts->host : ""; }},
  {{"ControlPort", 8}, "ControlPort", 12,
   [](C c) { return c.row.facts ? std::to_string(c.row.facts->port) : ""; }},
  {{"Coordinators", 3}, "Coord Accounts", 20, Coordinators},
  {{"DefaultAccount", 8}, "Def Acct", 10, [](C c) { return c.defaults().account(); }},
  {{"DefaultPartitions", 8}, "Def Partition", 20,
   [](C c) { return c.rules().default_partitions(); }},
  {{"DefaultQOS", 8}, "Def QOS", 9, [](C c) { return c.rules().default_qos(); }},
  {{"DefaultWCKey", 8}, "Def WCKey", 10, [](C c) { return c.defaults().wckey(); }},
  {{"Description", 3}, "Descr", 20, Description},
  {{"Duration", 2}, "Duration", 13, Length},
  {{"End|TimeEnd", 5}, "TimeEnd", 19,
   [](C c) { return If(c.row.entry, ShowTime(c.entry().end_time(), "Unknown")); }},
  {{"Event", 2}, "Event", 7,
   [](C c) { return If(c.entry().has_node(), "Node") + If(c.entry().has_cluster(), "Cluster"); }},
  {{"EventRaw", 6}, "EventRaw", 8,
   [](C c) { return If(c.entry().has_node(), 2) + If(c.entry().has_cluster(), 1); }},
  {{"FairShare|Shares", 2}, "Share", 9, Share},
  {{"Features", 3}, "Features", 20, [](C c) { return OrEmpty(c.row.cluster_entry).features(); }},
  {{"Federation", 3}, "Federation", 10},
  {{"FedState", 4}, "FedState", 12, [](C c) { return If(c.row.cluster_entry, "NA"); }},
  {{"FedStateRaw", 9}, "FedStateRaw", 11, [](C c) { return If(c.row.cluster_entry, 0); }},
  {{"Flags", 2}, "Flags", 20, Flags},
  {{"GraceTime", 3}, "GraceTime", 10,
   [](C c) { return If(c.row.qos, FormatDuration(Duration{c.qos().grace_seconds()})); }},
  {{"ID", 2}, "ID", 6, [](C c) { return If(c.row.id.has_value(), c.row.id.value_or(0)); }},
  {{"Info", 2}, "Info", 20, [](C c) { return c.entry().transaction().info(); }},
  {{"LFT"}, "LFT", 6, [](C c) { return If(c.row.place.association, c.row.place.left); }},
  {{"LimitFactor", 3}, "LimitFactor", 11,
   [](C c) { return Factor(c.qos().has_limit_factor(), c.qos().limit_factor()); }},
  {{"Lineage", 3}, "Lineage", -20, Lineage},
  {{"Name", 2}, "Name", 10, [](C c) { return c.row.name; }},
  {{"NodeCount", 5}, "NodeCount", 9,
   [](C c) { return c.row.facts ? std::to_string(c.row.facts->nodes.size()) : ""; }},
  {{"NodeNames|Nodes", 4}, "NodeName", -15, Nodes},
  {{"Organization"}, "Org", 20, [](C c) { return OrEmpty(c.row.account_entry).organization(); }},
  {{"ParentID", 7}, "ParentID", 8, ParentId},
  {{"ParentName", 7}, "ParentName", 10, [](C c) { return c.association().parent(); }},
  {{"Partition", 4}, "Partition", 10, [](C c) { return c.association().partition(); }},
  {{"PluginIDSelect", 2}, "PluginIDSelect", 14},
  {{"Preempt", 7}, "Preempt", 10, [](C c) { return SortedList(c.qos().preempt()); }},
  {{"PreemptExemptTime", 8}, "PreemptExemptTime", 19, [](C c) {
     return If(c.qos().has_preempt_exempt_seconds(),
               FormatDuration(Duration{c.qos().preempt_exempt_seconds()})); }},
  {{"PreemptMode", 8}, "PreemptMode", 11,
   [](C c) { return If(c.row.qos, PreemptModeName(c.qos().preempt_mode())); }},
  {{"Priority", 3}, "Priority", 10, Priority},
  {{"Problem"}, "Problem", 40, [](C c) { return c.row.problem; }},
  {{"QOSLevel", 3}, "QOS", 20, QosList},
  {{"QOSRawLevel", 4}, "QOS_RAW", 10, QosIds},
  {{"Reason"}, "Reason", 30, [](C c) {
     return c.entry().has_cluster() ? "Cluster Registered TRES" : c.entry().node().reason(); }},
  {{"RGT", 2}, "RGT", 6, [](C c) { return If(c.row.place.association, c.row.place.right); }},
  {{"RPC", 2}, "RPC", 5,
   [](C c) { return c.row.facts ? std::to_string(c.row.facts->port != 0 ? kRpcVersion : 0) : ""; }},
  {{"Start|TimeStart", 5}, "TimeStart", 19, Start},
  {{"State", 3}, "State", 6, [](C c) { return c.entry().node().state(); }},
  {{"StateRaw", 6}, "StateRaw", 8, StateNumber},
  {{"TimeStamp", 2}, "Time", 19, Start},
  {{"TRES", 2}, "TRES", 20, Tres},
  {{"Type", 2}, "Type", 8, [](C c) { return c.row.type; }},
  {{"UnusedWall", 2}, "UnusedWall", 10},
  {{"UsageFactor", 6}, "UsageFactor", 11,
   [](C c) { return Factor(c.row.qos, c.qos().has_usage_factor() ? c.qos().usage_factor() : 1); }},
  {{"UsageThreshold", 6}, "UsageThres", 10,
   [](C c) { return Factor(c.qos().has_usage_threshold(), c.qos().usage_threshold()); }},
  {{"User"}, "User", 10, User},
  {{"WCKeys", 2}, "WCKey", 10, [](C c) { return c.row.name; }},
  {{"Where", 2}, "Where", 20, [](C c) { return c.entry().transaction().where(); }},
};
// clang-format on

}  // namespace

void Row::Set(const Place& association) {
  place = association;
  cluster = place.association->cluster();
  account = place.association->account();
  user = place.association->user();
  id = place.association->id();
}

Verdict Listing::Open(Words words) {
  RETURN_IF_REFUSED(conditions_.Read(entity_, words));
  ASSIGN_OR_RETURN(v1::AccountListing listing, session_.client.Call(kListAccounts, {}));
  ledger_.emplace(std::move(listing));
  for (const auto& [name, user] : ledger_->users.all()) {
    if (!user.coordinates().empty()) coordinators_.push_back(&user);
  }
  return {};
}

Verdict Listing::Begin(std::string_view usual_format) {
  const std::string format = Or(Join(conditions_.Of(By::kFormat)), usual_format);
  grid_.style = session_.style;
  for (const FormatItem& item : SplitFormat(format)) {
    const LimitName* limit = FindLimitName(item.name, kHolders);
    if (limit == nullptr) limit = FindLimitName(item.name, kQos);
    if (limit != nullptr) {
      grid_.columns.push_back({Text(limit->title), item.WidthOr(limit->width)});
      cells_.emplace_back([this, limit](const Row& row) {
        return ShowLimit(*limit, Cell{row, *this}.limits());
      });
      continue;
    }
    const Field* field = FindSpelled(kFields, item.name);
    if (field == nullptr) return Verdict::Plain("Unknown field '{}'", item.name);
    const bool is_tree = field->title == "Account" && conditions_.Has(By::kTree);
    grid_.columns.push_back(
        {Text(field->title), item.WidthOr(is_tree ? kTreeWidth : field->width)});
    cells_.emplace_back([this, field](const Row& row) {
      return field->text != nullptr ? field->text({row, *this}) : "";
    });
  }
  if (!session_.no_header) Print(grid_.Header());
  return {};
}

void Listing::Write(const Row& row) const {
  std::vector<std::string> texts;
  texts.reserve(cells_.size());
  for (const auto& cell : cells_) texts.push_back(cell(row));
  Print(grid_.Line(texts));
}

}  // namespace sluice::cli::accounts
