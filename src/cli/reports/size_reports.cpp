// Usage by the size of jobs.
#include "cli/format/text.h"
#include "cli/reports/report.h"
#include "common/base/strings.h"

namespace sluice::cli::reports {
namespace {

using Sum = v1::UsageReport::Row;

// The title of each column, by the fewest CPUs that fall into it.
Result<std::map<uint32_t, std::string>> Buckets(const Source& source) {
  std::map<uint32_t, std::string> buckets;
  const std::string grouping = Or(source.conditions.grouping, "50,250,500,1000");
  if (StartsWithIgnoringCase("individual", grouping)) {
    for (const Sum& sum : source.usage.rows())
      buckets[sum.cpus()] = fmt::format("{} CPUs", sum.cpus());
    return buckets;
  }
  uint32_t least = 0;
  for (const std::string_view item : SplitList(grouping)) {
    const uint32_t next = ParseNumber<uint32_t>(item).value_or(0);
    if (next <= least) return Failure("Grouping takes rising counts of CPUs, or \"individual\"");
    buckets[least] = fmt::format("{}-{} CPUs", least, next - 1);
    least = next;
  }
  buckets[least] = fmt::format(">= {} CPUs", least);
  return buckets;
}

// The line that an account's jobs count on; empty if none.
std::string LineOf(const Conditions& conditions, const std::map<std::string, std::string>& parents,
                   const std::string& account) {
  if (conditions.flat) return Selects(conditions.accounts, account) ? Or(account, "root") : "";
  std::string below;
  for (std::string one = Or(account, "root");;) {
    if (Selects(Or(conditions.accounts, "root"), one))
      return conditions.account_as_parent ? below : one;
    if (one == "root") return "";
    const auto parent = parents.find(one);
    below = std::exchange(one, parent == parents.end() ? "root" : parent->second);
  }
}

Result<Table> Sizes(const Source& source, std::string title, const GridColumn& names,
                    const std::function<std::string(const Sum&)>& line_of) {
  const Conditions& conditions = source.conditions;
  if (source.tres.size() > 1) return Failure("a report of job sizes takes one TRES");
  ASSIGN_OR_RETURN(const auto buckets, Buckets(source));
  Table table{.title = std::move(title),
              .subtitle = conditions.count_jobs
                              ? "Units are in number of jobs ran"
                              : fmt::format("Time reported in {}", source.style.unit->title),
              .columns = {{"Cluster", 9}, names}};
  for (const auto& [least, name] : buckets) table.columns.push_back({name, 13});
  table.columns.insert(table.columns.end(), {{"Total Count", 11}, {"% of cluster", 12}});

  struct Line {
    std::map<std::string, int64_t> amounts;
    int64_t total = 0;
    uint64_t jobs = 0;
  };
  std::map<std::string, Line> lines;
  int64_t whole = 0;
  for (const Sum& sum : source.usage.rows()) {
    const std::string name = Selects(conditions.wckeys, sum.wckey()) ? line_of(sum) : "";
    if (name.empty()) continue;
    const int64_t amount = conditions.count_jobs ? static_cast<int64_t>(sum.jobs())
                                                 : SecondsOf(sum.tres(), source.tres.front());
    Line& line = lines[name];
    line.amounts[std::prev(buckets.upper_bound(sum.cpus()))->second] += amount;
    line.total += amount;
    line.jobs += sum.jobs();
    whole += amount;
  }
  for (auto& [name, line] : lines) {
    Row& row = table.rows.emplace_back();
    row.texts = {{names.title, name},
                 {"Total Count", std::to_string(line.jobs)},
                 {"% of cluster", ShowUsage({line.total, whole}, *FindTimeUnit("Percent"))}};
    for (const auto& [least, column] : buckets) {
      const int64_t amount = line.amounts[column];
      row.texts[column] = conditions.count_jobs
                              ? std::to_string(amount)
                              : ShowUsage({amount, line.total}, *source.style.unit);
    }
  }
  return table;
}

}  // namespace

Result<Table> SizesByAccount(const Source& source) {
  const auto parents = ParentsOf(source.accounts);
  return Sizes(source, "Job Sizes", {"Account", 9},
               [&](const Sum& sum) { return LineOf(source.conditions, parents, sum.account()); });
}

Result<Table> SizesByWckey(const Source& source) {
  return Sizes(source, "Job Sizes by Wckey", {"Wckey", 9},
               [](const Sum& sum) { return sum.wckey(); });
}

Result<Table> SizesByAccountAndWckey(const Source& source) {
  const auto parents = ParentsOf(source.accounts);
  return Sizes(source, "Job Sizes", {"Account", -20}, [&](const Sum& sum) {
    const std::string account = LineOf(source.conditions, parents, sum.account());
    return account.empty() || sum.wckey().empty() ? "" : account + ":" + sum.wckey();
  });
}

}  // namespace sluice::cli::reports
