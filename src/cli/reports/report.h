// The reports of sreport. Each turns the controller's sums into rows, which one printer lays out.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/client/client.h"
#include "cli/format/console.h"
#include "cli/format/grid.h"

namespace sluice::cli::reports {

struct TimeUnit {
  std::string_view name;
  std::string_view title;
  // 0 shows only the percentage.
  int seconds;
  bool with_percentage;
};
// By any start of its name; null if there is none.
const TimeUnit* FindTimeUnit(std::string_view name);

struct Style {
  GridStyle grid = GridStyle::kAligned;
  const TimeUnit* unit = FindTimeUnit("Minutes");
  // As given to -T.
  std::string tres;
  bool no_header = false;
};

// The words after a report's name. Lists have commas between their items.
struct Conditions {
  int64_t start = 0;
  int64_t end = 0;
  std::string accounts, clusters, format, gids, grouping, jobs, names, nodes, partitions, qos;
  std::string top_count, users, wckeys;
  bool account_as_parent = false;
  bool count_jobs = false;
  bool flat = false;
  bool group = false;
  bool tree = false;
};

// What a report is made from.
struct Source {
  const Style& style;
  const Conditions& conditions;
  Client& client;
  v1::AccountListing accounts;
  v1::UsageReport usage;
  // Those to report on; never empty.
  std::vector<std::string> tres;
};

// An amount times seconds, and the whole that it is a percentage of.
struct Usage {
  int64_t seconds = 0;
  int64_t whole = 0;
};

// By column title.
struct Row {
  std::map<std::string, std::string> texts;
  std::map<std::string, Usage> usages;
};

struct Table {
  std::string title;
  bool titles_length = true;
  // The line below it, if it is not the usual.
  std::string subtitle;
  // The names of the columns, unless the user or `columns` gives others.
  std::string format;
  std::vector<GridColumn> columns;
  std::vector<Row> rows;
};

Verdict PrintTable(const Source& source, Table table);

// "1234", "2.90%" or "1234(2.90%)".
std::string ShowUsage(Usage usage, const TimeUnit& unit);

int64_t SecondsOf(const google::protobuf::RepeatedPtrField<v1::Tres>& list, std::string_view name);
// Whether a condition's list is empty, or has the name in any letter case.
bool Selects(std::string_view list, std::string_view name);
// The account that each account of this cluster is below.
std::map<std::string, std::string> ParentsOf(const v1::AccountListing& accounts);

Result<Table> ClusterUtilization(const Source& source);
Result<Table> AccountsByUser(const Source& source);
Result<Table> AccountsByQos(const Source& source);
Result<Table> UsersByAccount(const Source& source);
Result<Table> UsersByWckey(const Source& source);
Result<Table> WckeysByUser(const Source& source);
Result<Table> TopUsers(const Source& source);
Result<Table> ReservationUtilization(const Source& source);
Result<Table> SizesByAccount(const Source& source);
Result<Table> SizesByWckey(const Source& source);
Result<Table> SizesByAccountAndWckey(const Source& source);

}  // namespace sluice::cli::reports
