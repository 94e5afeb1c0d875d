#include "cli/reports/report.h"

#include <algorithm>

#include "cli/format/text.h"
#include "common/base/strings.h"

namespace sluice::cli::reports {
namespace {

constexpr TimeUnit kUnits[] = {
    {"Minutes", "Minutes", 60, false},
    {"Seconds", "Seconds", 1, false},
    {"Hours", "Hours", 3600, false},
    {"Percent", "Percentage of Total", 0, true},
    {"SecPer", "Seconds/Percentage of Total", 1, true},
    {"MinPer", "Minutes/Percentage of Total", 60, true},
    {"HourPer", "Hours/Percentage of Total", 3600, true},
};

struct Field {
  std::string_view name;
  std::string_view title;
  // 0 for a usage, whose column grows with its numbers.
  int width;
};

// The order decides what the start of a name means.
constexpr Field kFields[] = {
    {"Accounts", "Account", 15},
    {"Allocated", "Allocated", 0},
    {"Cluster", "Cluster", 9},
    {"Down", "Down", 0},
    {"End", "End", 19},
    {"Energy", "Energy", 0},
    {"Flags", "Flags", 20},
    {"Idle", "Idle", 0},
    {"Login", "Login", 9},
    {"Name", "Name", 9},
    {"Nodes", "Nodes", 15},
    {"OverCommitted", "Over Comm", 0},
    {"Planned", "Planned", 0},
    {"PlannedDown", "PLND Down", 0},
    {"Proper", "Proper Name", 15},
    {"QOS", "QOS", 15},
    {"Reported", "Reported", 0},
    {"Reserved", "Planned", 0},
    {"Start", "Start", 19},
    {"TotalTime", "TotalTime", 9},
    {"TresCount", "TRES Count", 10},
    {"TresName", "TRES Name", 14},
    {"TresTime", "TRES Time", 0},
    {"Used", "Used", 0},
    {"Wckey", "WCKey", 15},
};

int UsageWidth(const Source& source, const Table& table, const std::string& title) {
  size_t digits = 8;
  for (const Row& row : table.rows) {
    if (const auto usage = row.usages.find(title); usage != row.usages.end())
      digits = std::max(digits, std::to_string(usage->second.seconds).size());
  }
  const TimeUnit& unit = *source.style.unit;
  return static_cast<int>(digits) + (unit.with_percentage && unit.seconds > 0 ? 9 : 0);
}

Verdict ChooseColumns(const Source& source, Table& table) {
  if (!table.columns.empty()) return {};
  const std::string format = Or(source.conditions.format, table.format);
  for (const FormatItem& item : SplitFormat(format)) {
    const Field* field = std::ranges::find_if(
        kFields, [&](const Field& one) { return StartsWithIgnoringCase(one.name, item.name); });
    if (field == std::end(kFields)) return Verdict::Plain(" Unknown field '{}'", item.name);
    const std::string title(field->title);
    const int width = title == "Account" && source.conditions.tree ? -20
                      : field->width != 0                          ? field->width
                                          : UsageWidth(source, table, title);
    table.columns.push_back({title, item.WidthOr(width)});
  }
  return {};
}

void PrintTitle(const Source& source, const Table& table) {
  const Conditions& period = source.conditions;
  const TimeUnit& unit = *source.style.unit;
  constexpr const char* kMoment = "%FT%T";
  PrintLine("{:-<80}\n{} {} - {}{}", "", table.title, ShowLocal(period.start, kMoment),
            ShowLocal(period.end - 1, kMoment),
            table.titles_length ? fmt::format(" ({} secs)", period.end - period.start) : "");
  const std::string_view what = unit.seconds == 0           ? ""
                                : source.style.tres.empty() ? "CPU "
                                                            : "TRES ";
  PrintLine("{}\n{:-<80}",
            Or(table.subtitle, fmt::format("Usage reported in {}{}", what, unit.title)), "");
}

}  // namespace

const TimeUnit* FindTimeUnit(std::string_view name) {
  const TimeUnit* found = std::ranges::find_if(
      kUnits, [&](const TimeUnit& unit) { return StartsWithIgnoringCase(unit.name, name); });
  return name.empty() || found == std::end(kUnits) ? nullptr : found;
}

std::string ShowUsage(Usage usage, const TimeUnit& unit) {
  const auto seconds = static_cast<double>(usage.seconds);
  const double percent = usage.whole > 0 ? 100 * seconds / static_cast<double>(usage.whole) : 0;
  if (unit.seconds == 0) return fmt::format("{:.2f}%", percent);
  return fmt::format("{:.0f}{}", seconds / unit.seconds,
                     unit.with_percentage ? fmt::format("({:.2f}%)", percent) : "");
}

Verdict PrintTable(const Source& source, Table table) {
  RETURN_IF_REFUSED(ChooseColumns(source, table));
  const Grid grid{source.style.grid, table.columns};
  if (!source.style.no_header) {
    PrintTitle(source, table);
    Print(grid.Header());
  }
  for (Row& row : table.rows) {
    row.texts["Cluster"] = source.accounts.cluster();
    for (const auto& [title, usage] : row.usages)
      row.texts[title] = ShowUsage(usage, *source.style.unit);
    std::vector<std::string> cells;
    for (const GridColumn& column : table.columns) cells.push_back(row.texts[column.title]);
    Print(grid.Line(cells));
  }
  return {};
}

int64_t SecondsOf(const google::protobuf::RepeatedPtrField<v1::Tres>& list, std::string_view name) {
  const auto found = std::ranges::find_if(
      list, [&](const v1::Tres& tres) { return EqualsIgnoringCase(tres.name(), name); });
  return found == list.end() ? 0 : found->count();
}

bool Selects(std::string_view list, std::string_view name) {
  return list.empty() || ListContains(ToLower(list), ToLower(name));
}

std::map<std::string, std::string> ParentsOf(const v1::AccountListing& accounts) {
  std::map<std::string, std::string> parents;
  for (const v1::Association& one : accounts.records().associations()) {
    if (one.cluster() == accounts.cluster() && one.user().empty())
      parents[one.account()] = one.parent();
  }
  return parents;
}

}  // namespace sluice::cli::reports
