// Who has used the cluster.
#include <pwd.h>

#include <set>

#include "cli/format/text.h"
#include "cli/reports/report.h"
#include "common/base/strings.h"

namespace sluice::cli::reports {
namespace {

using Sum = v1::UsageReport::Row;
// A count of seconds for each of `Source::tres`.
using Totals = std::vector<int64_t>;
using Key = std::pair<std::string, std::string>;

std::string ProperName(const std::string& user) {
  const passwd* entry = getpwnam(user.c_str());
  return entry == nullptr ? "" : std::string(SplitOnce(entry->pw_gecos, ',').first);
}

void Add(const Source& source, const Sum& sum, Totals& totals) {
  totals.resize(source.tres.size());
  for (size_t i = 0; i < totals.size(); ++i) totals[i] += SecondsOf(sum.tres(), source.tres[i]);
}

bool IsSelected(const Conditions& conditions, const Sum& sum) {
  return Selects(conditions.users, sum.user()) && Selects(conditions.wckeys, sum.wckey()) &&
         Selects(conditions.qos, sum.qos());
}

Table NewTable(const Source& source, std::string title, std::string_view columns, bool energy) {
  const bool by_tres = !source.style.tres.empty();
  return {.title = std::move(title),
          .format = fmt::format("Cluster,{},{}Used{}", columns, by_tres ? "TresName," : "",
                                energy && !by_tres ? ",Energy" : "")};
}

void AddRows(const Source& source, Row row, const Totals& totals, Table& table) {
  if (std::ranges::count(totals, 0) == std::ssize(totals)) return;
  if (!row.texts["Login"].empty()) row.texts["Proper Name"] = ProperName(row.texts["Login"]);
  for (size_t i = 0; i < totals.size(); ++i) {
    const auto& clusters = source.usage.cluster();
    const auto cluster =
        std::ranges::find(clusters, source.tres[i], &v1::UsageReport::Cluster::tres);
    row.texts["TRES Name"] = source.tres[i];
    row.texts["TRES Count"] = std::to_string(cluster == clusters.end() ? 0 : cluster->count());
    row.usages = {{"Used", {totals[i], cluster == clusters.end() ? 0 : cluster->reported()}},
                  {"Energy", {}}};
    table.rows.push_back(row);
  }
}

// The tree of accounts, each with its total and then its parts. An account that is gone, or that
// never was in the tree, stands below the root.
class AccountTree {
 public:
  AccountTree(const Source& source, std::string column, const std::string& (Sum::*part)() const)
      : source_(source), column_(std::move(column)), parents_(ParentsOf(source.accounts)) {
    for (const Sum& sum : source.usage.rows()) {
      if (!IsSelected(source.conditions, sum)) continue;
      const std::string account = Or(sum.account(), "root");
      Add(source, sum, parts_[account][(sum.*part)()]);
      for (std::string one = account; !one.empty();) {
        Add(source, sum, totals_[one]);
        const std::string parent =
            one == "root" ? "" : parents_.try_emplace(one, "root").first->second;
        children_[parent].insert(one);
        one = parent;
      }
    }
  }

  // `depth` is negative above the accounts that were asked for.
  void List(const std::string& account, int depth, Table& table) {
    const Conditions& conditions = source_.conditions;
    if (depth < 0 && Selects(conditions.accounts, account)) depth = 0;
    if (depth >= 0) {
      const auto indented = [&](int by) {
        return std::string(conditions.tree ? by : 0, ' ') + account;
      };
      if (conditions.users.empty())
        AddRows(source_, {{{"Account", indented(depth)}}}, totals_[account], table);
      for (const auto& [part, totals] : parts_[account])
        AddRows(source_, {{{"Account", indented(depth + 1)}, {column_, part}}}, totals, table);
    }
    for (const std::string& child : children_[account])
      List(child, depth < 0 ? depth : depth + 1, table);
  }

 private:
  const Source& source_;
  std::string column_;
  std::map<std::string, std::string> parents_;
  std::map<std::string, std::set<std::string>> children_;
  std::map<std::string, Totals> totals_;
  std::map<std::string, std::map<std::string, Totals>> parts_;
};

// A line for each user and `part`, or with Group for each user; the largest first.
void ListUsers(const Source& source, const std::string& column,
               const std::string& (Sum::*part)() const, size_t most, Table& table) {
  std::map<Key, std::pair<Totals, std::set<std::string>>> lines;
  for (const Sum& sum : source.usage.rows()) {
    if (!IsSelected(source.conditions, sum) ||
        !Selects(source.conditions.accounts, sum.account()) ||
        (column == "WCKey" && sum.wckey().empty())) {
      continue;
    }
    auto& [totals, parts] = lines[{sum.user(), source.conditions.group ? "" : (sum.*part)()}];
    Add(source, sum, totals);
    parts.insert((sum.*part)());
  }
  std::vector<const decltype(lines)::value_type*> order;
  for (const auto& line : lines) order.push_back(&line);
  std::ranges::stable_sort(order, std::greater{},
                           [](const auto* line) { return line->second.first[0]; });
  order.resize(std::min(order.size(), most));
  for (const auto* line : order) {
    AddRows(source, {{{"Login", line->first.first}, {column, Join(line->second.second, ", ")}}},
            line->second.first, table);
  }
}

}  // namespace

Result<Table> AccountsByUser(const Source& source) {
  Table table = NewTable(source, "Cluster/Account/User Utilization", "Account,Login,Proper", true);
  AccountTree(source, "Login", &Sum::user).List("root", -1, table);
  return table;
}

Result<Table> AccountsByQos(const Source& source) {
  Table table = NewTable(source, "Cluster/Account/QOS Utilization", "Account,QOS", true);
  AccountTree(source, "QOS", &Sum::qos).List("root", -1, table);
  return table;
}

Result<Table> UsersByAccount(const Source& source) {
  Table table = NewTable(source, "Cluster/User/Account Utilization", "Login,Proper,Account", true);
  ListUsers(source, "Account", &Sum::account, SIZE_MAX, table);
  return table;
}

Result<Table> UsersByWckey(const Source& source) {
  Table table = NewTable(source, "Cluster/User/WCKey Utilization", "Login,Proper,Wckey", false);
  ListUsers(source, "WCKey", &Sum::wckey, SIZE_MAX, table);
  return table;
}

Result<Table> WckeysByUser(const Source& source) {
  Table table = NewTable(source, "Cluster/WCKey/User Utilization", "Wckey,Login,Proper", false);
  std::map<Key, Totals> lines;
  for (const Sum& sum : source.usage.rows()) {
    if (sum.wckey().empty() || !IsSelected(source.conditions, sum)) continue;
    if (source.conditions.users.empty()) Add(source, sum, lines[{sum.wckey(), ""}]);
    Add(source, sum, lines[{sum.wckey(), sum.user()}]);
  }
  for (const auto& [key, totals] : lines)
    AddRows(source, {{{"WCKey", key.first}, {"Login", key.second}}}, totals, table);
  return table;
}

Result<Table> TopUsers(const Source& source) {
  const std::optional<size_t> count = ParseNumber<size_t>(Or(source.conditions.top_count, "10"));
  if (!count) return Failure("Invalid value for TopCount ({})", source.conditions.top_count);
  Table table = NewTable(source, fmt::format("Top {} Users", *count), "Login,Proper,Account", true);
  ListUsers(source, "Account", &Sum::account, *count, table);
  return table;
}

}  // namespace sluice::cli::reports
