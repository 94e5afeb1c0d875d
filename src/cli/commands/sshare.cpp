#include <map>

#include "cli/commands/commands.h"
#include "cli/format/grid.h"
#include "cli/format/node_fields.h"
#include "cli/options/selection.h"

namespace sluice::cli {
namespace {

using Share = v1::ShareListing::Share;

struct Row {
  const Share& share;
  const v1::ShareListing& listing;
  size_t indent;

  bool is_root() const { return share.depth() == 0; }
};
using R = const Row&;

std::string Fraction(double value, bool shown = true) {
  return shown ? fmt::format("{:f}", value) : "";
}

std::string TresMinutes(const TresList& list) {
  std::vector<std::string> items;
  for (const v1::Tres& tres : list)
    items.push_back(fmt::format("{}={}", tres.name(), tres.count()));
  return Join(items);
}

std::string RawShares(R r) {
  if (r.is_root()) return "";
  return r.share.uses_parent_share() ? "parent" : std::to_string(r.share.shares());
}

struct ShareField {
  std::string_view name;
  int width;
  std::string (*text)(R);
};

// clang-format off
constexpr ShareField kFields[] = {
  {"Account", -20, [](R r) { return std::string(r.indent, ' ') + r.share.account(); }},
  {"Cluster", 10, [](R r) { return r.listing.cluster(); }},
  {"EffectvUsage", 13, [](R r) { return Fraction(r.share.effective_usage()); }},
  {"FairShare", 10, [](R r) {
     return Fraction(r.share.fair_share(), !r.listing.fair_tree() || !r.share.user().empty()); }},
  {"GrpTRESMins", 30, [](R r) { return TresMinutes(r.share.budget_minutes()); }},
  {"GrpTRESRaw", 30, [](R r) { return TresMinutes(r.share.used_minutes()); }},
  {"ID", 6, [](R r) { return std::to_string(r.share.id()); }},
  {"LevelFS", 10, [](R r) {
     return Fraction(r.share.level_fair_share(),
                     r.listing.fair_tree() && !r.is_root() && !r.share.uses_parent_share()); }},
  {"NormShares", 11, [](R r) { return Fraction(r.share.normalized_shares()); }},
  {"NormUsage", 11, [](R r) { return Fraction(r.share.normalized_usage(), !r.is_root()); }},
  {"Partition", 12, [](R r) { return r.share.partition(); }},
  {"RawShares", 10, RawShares},
  {"RawUsage", 11, [](R r) { return std::to_string(static_cast<uint64_t>(r.share.raw_usage())); }},
  {"TRESRunMins", 30, [](R r) { return TresMinutes(r.share.running_minutes()); }},
  {"User", 10, [](R r) { return r.share.user(); }},
};
// clang-format on

struct Query {
  std::string accounts, users, format, clusters;
  GridStyle style = GridStyle::kAligned;
  bool all_users = false;
  bool only_users = false;
  bool long_form = false;
  bool no_header = false;
  bool partitions = false;
  bool verbose = false;
};

Verdict HelpFormat(Query&, const Given&) {
  for (size_t i = 0; i < std::size(kFields); ++i) {
    const bool ends_line = i % 4 == 3 || i + 1 == std::size(kFields);
    Print(fmt::format("{:17}{}", kFields[i].name, ends_line ? '\n' : ' '));
  }
  return Verdict::Exit(0);
}

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"accounts", 'A', "LIST", "", "only these accounts", Accumulate<&Query::accounts>},
  {"all", 'a', "", "", "all users, and not only the caller", Store<&Query::all_users>},
  {"users", 'u', "LIST", "", "these users", Accumulate<&Query::users>},
  {"Users", 'U', "", "", "no lines for accounts", Store<&Query::only_users>},
  {"long", 'l', "", "", "more columns", Store<&Query::long_form>},
  {"partition", 'm', "", "", "a column for partitions", Store<&Query::partitions>},
  {"format", 'o', "FIELDS", "", "columns, as in Account%30,RawUsage", Accumulate<&Query::format>},
  {"helpformat", 'e', "", "", "list the fields", HelpFormat},
  {"noheader", 'n', "", "", "no header", Store<&Query::no_header>},
  {"parsable", 'p', "", "", "a | after each field", Assign<&Query::style, GridStyle::kTerminated>},
  {"parsable2", 'P', "", "", "a | between fields", Assign<&Query::style, GridStyle::kSeparated>},
  {"clusters|cluster", 'M', "NAME", "", "must name this cluster", Store<&Query::clusters>},
  {"verbose", 'v', "", "", "say which users and accounts are asked for", Store<&Query::verbose>},
  {"json", 0, "[PARSER]", "", "", Refuse},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

std::string BuiltInFormat(const Query& query, bool fair_tree) {
  return fmt::format("Account,User,{}RawShares,NormShares,RawUsage,{}EffectvUsage,FairShare,{}{}",
                     query.partitions ? "Partition," : "", query.long_form ? "NormUsage," : "",
                     query.long_form && fair_tree ? "LevelFS," : "",
                     query.long_form ? "GrpTRESMins,TRESRunMins" : "");
}

Verdict SetColumns(const std::string& format, Grid& grid, std::vector<const ShareField*>& fields) {
  for (const FormatItem& item : SplitFormat(format)) {
    const ShareField* field = std::ranges::find_if(kFields, [&item](const ShareField& each) {
      return !item.name.empty() && StartsWithIgnoringCase(each.name, item.name);
    });
    if (field == std::end(kFields)) {
      return Verdict::Error("Invalid field requested: \"{}\"", item.name)
          .Hint("sshare --helpformat lists the fields");
    }
    fields.push_back(field);
    grid.columns.push_back({std::string(field->name), item.WidthOr(field->width)});
  }
  return {};
}

// In lower case; none is all of them.
std::string WantedUsers(const Query& query) {
  if (query.all_users) return "";
  const std::string given = Or(query.users, std::to_string(getuid()));
  std::vector<std::string> names;
  for (const std::string_view item : SplitList(given)) {
    const auto uid = ParseNumber<uint32_t>(item);
    names.push_back(ToLower(uid ? UserName(*uid) : item));
  }
  return Join(names);
}

void SayRequested(std::string_view what, std::string_view list) {
  fmt::print(stderr, "{} requested:\n", what);
  for (const std::string_view item : SplitList(list.empty() ? "all" : list)) {
    fmt::print(stderr, "\t: {}\n", Printable(item));
  }
}

// Each is indented one more than the account above it, if that is listed.
std::vector<Row> ChooseRows(const v1::ShareListing& listing, const Query& query,
                            const std::string& users) {
  const std::string accounts = ToLower(query.accounts);
  std::vector<Row> rows;
  // The accounts from the root down to the present share, by their depth.
  std::map<uint32_t, std::pair<std::string_view, std::optional<size_t>>> path;
  for (const Share& share : listing.shares()) {
    path.erase(path.lower_bound(share.depth()), path.end());
    const bool is_user = !share.user().empty();
    const auto above = path.find(share.depth() - 1);
    const bool nested = above != path.end() && above->second.second &&
                        (!is_user || above->second.first == share.account());
    const size_t indent = nested ? *above->second.second + 1 : 0;
    const bool listed =
        (accounts.empty() || ListContains(accounts, share.account())) &&
        (is_user ? users.empty() || ListContains(users, ToLower(share.user())) : !query.only_users);
    if (listed) rows.push_back({share, listing, indent});
    if (!is_user) {
      path[share.depth()] = {share.account(), listed ? std::optional(indent) : std::nullopt};
    }
  }
  return rows;
}

}  // namespace

Verdict Sshare(Words words, Client& client) {
  Query query;
  RETURN_IF_REFUSED(OptionTable<Query>({"[OPTION...]"}, kOptions).Parse(words, query));
  RETURN_IF_REFUSED(CheckClusters(query.clusters, client));
  const std::string users = WantedUsers(query);
  if (query.verbose) {
    SayRequested("Users", users);
    SayRequested("Accounts", query.accounts);
  }
  ASSIGN_OR_RETURN(const v1::ShareListing listing, client.Call(kListShares, {}));
  Grid grid{.style = query.style};
  std::vector<const ShareField*> fields;
  RETURN_IF_REFUSED(
      SetColumns(Or(query.format, BuiltInFormat(query, listing.fair_tree())), grid, fields));
  if (!query.no_header) {
    if (!query.clusters.empty()) PrintLine("CLUSTER: {}", listing.cluster());
    Print(grid.Header());
  }
  for (const Row& row : ChooseRows(listing, query, users)) {
    std::vector<std::string> cells;
    for (const ShareField* field : fields) cells.push_back(field->text(row));
    Print(grid.Line(cells));
  }
  return {};
}

}  // namespace sluice::cli
