// What became of the cluster, and of its reservations.
#include "cli/format/text.h"
#include "cli/reports/report.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "common/notation/time.h"

namespace sluice::cli::reports {
namespace {

// One occurrence of a reservation, which the journal has in pieces if it was changed.
struct Occurrence {
  v1::Reservation latest;
  int64_t start = 0;
  int64_t end = 0;
  std::map<std::string, int64_t> seconds;
};

Result<std::vector<Occurrence>> ReadOccurrences(const Source& source) {
  v1::JournalRequest request;
  request.add_kinds(v1::JournalEntry::RESERVATION);
  request.set_start_time(source.conditions.start + 1);
  request.set_end_time(source.conditions.end - 1);
  std::vector<Occurrence> all;
  const int64_t now = ToUnix(WallClock());
  RETURN_IF_REFUSED(source.client.Stream(kReadJournal, request, [&](const v1::JournalPage& page) {
    for (const v1::JournalEntry& entry : page.entries()) {
      const v1::Reservation& stated = entry.reservation();
      auto one = std::ranges::find_if(all, [&](const Occurrence& other) {
        return other.latest.name() == stated.name() &&
               other.latest.start_time() == stated.start_time();
      });
      if (one == all.end()) one = all.insert(one, {.start = entry.start_time()});
      one->latest = stated;
      one->end = entry.end_time();
      const int64_t length =
          std::max<int64_t>(std::min(entry.end_time(), now) - entry.start_time(), 0);
      for (const v1::Tres& tres : stated.tres()) one->seconds[tres.name()] += tres.count() * length;
    }
  }));
  return all;
}

Result<bool> HasAnyOf(const std::string& nodes, const std::string& wanted) {
  if (wanted.empty()) return true;
  ASSIGN_OR_RETURN(const std::vector<std::string> own, ExpandHostlist(nodes));
  ASSIGN_OR_RETURN(const std::vector<std::string> others, ExpandHostlist(wanted));
  return std::ranges::find_first_of(own, others) != own.end();
}

}  // namespace

Result<Table> ClusterUtilization(const Source& source) {
  Table table{.title = "Cluster Utilization", .titles_length = false};
  table.format = fmt::format("Cluster,{}Allocated,Down,PlannedDown,Idle,Planned,Reported",
                             source.style.tres.empty() ? "" : "TresName,");
  for (const std::string& name : source.tres) {
    for (const v1::UsageReport::Cluster& sums : source.usage.cluster()) {
      // Jobs that share a node would each count it.
      if (sums.tres() != name || name == "node") continue;
      const int64_t whole = sums.reported();
      const int64_t most = sums.count() * (source.conditions.end - source.conditions.start);
      table.rows.push_back({{{"TRES Name", name}, {"TRES Count", std::to_string(sums.count())}},
                            {{"Allocated", {sums.allocated(), whole}},
                             {"Down", {sums.down(), whole}},
                             {"PLND Down", {sums.planned_down(), whole}},
                             {"Idle", {sums.idle(), whole}},
                             {"Planned", {sums.planned(), whole}},
                             {"Over Comm", {sums.overcommitted(), whole}},
                             {"Reported", {whole, most}}}});
    }
  }
  return table;
}

Result<Table> ReservationUtilization(const Source& source) {
  Table table{.title = "Reservation Utilization",
              .titles_length = false,
              .subtitle = fmt::format("Usage reported in TRES {}", source.style.unit->title),
              .format = "Cluster,Name,Start,End,TresName,Allocated%20,Idle%20"};
  ASSIGN_OR_RETURN(const std::vector<Occurrence> all, ReadOccurrences(source));
  for (const Occurrence& one : all) {
    const v1::Reservation& stated = one.latest;
    ASSIGN_OR_RETURN(const bool on_nodes, HasAnyOf(stated.nodes(), source.conditions.nodes));
    if (!on_nodes || !Selects(source.conditions.names, stated.name())) continue;
    v1::UsageRequest request;
    request.set_start_time(one.start);
    request.set_end_time(one.end);
    request.mutable_filter()->add_reservations(stated.name());
    ASSIGN_OR_RETURN(const v1::UsageReport used, source.client.Call(kSumUsage, request));
    std::vector<std::string> flags;
    for (const int flag : stated.flags())
      flags.emplace_back(SplitOnce(v1::ReservationFlag_Name(flag), '_').second.value_or(""));
    for (const auto& [name, whole] : one.seconds) {
      if (!source.style.tres.empty() && std::ranges::count(source.tres, name) == 0) continue;
      int64_t allocated = 0;
      for (const v1::UsageReport::Row& row : used.rows()) allocated += SecondsOf(row.tres(), name);
      table.rows.push_back({{{"Name", stated.name()},
                             {"Start", ShowTime(one.start, "")},
                             {"End", ShowTime(one.end, "")},
                             {"Flags", Join(flags)},
                             {"Nodes", stated.nodes()},
                             {"TotalTime", FormatDuration(Duration{one.end - one.start})},
                             {"TRES Name", name},
                             {"TRES Count", std::to_string(SecondsOf(stated.tres(), name))}},
                            {{"Allocated", {allocated, whole}},
                             {"TRES Time", {whole, whole}},
                             {"Idle", {std::max<int64_t>(whole - allocated, 0), whole}}}});
    }
  }
  return table;
}

}  // namespace sluice::cli::reports
