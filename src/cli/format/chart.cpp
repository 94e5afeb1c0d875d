#include "cli/format/chart.h"

#include <algorithm>
#include <unordered_map>

#include "cli/format/node_state.h"
#include "cli/format/reservation_text.h"
#include "common/notation/hostlist.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

using Bar = Chart::Bar;

constexpr int64_t kHour = 3600;
constexpr int64_t kDay = 24 * kHour;
constexpr int64_t kWeek = 7 * kDay;

class NodeIndex {
 public:
  explicit NodeIndex(std::span<const v1::Node> nodes) : nodes_(nodes) {
    for (size_t i = 0; i < nodes.size(); ++i) positions_[nodes[i].name()] = i;
  }

  // Passes over a node that is not drawn. `cpus_of` is given the node's record.
  template <typename CpusOf>
  void Add(Bar& bar, const std::string& name, const CpusOf& cpus_of) const {
    const auto found = positions_.find(name);
    if (found == positions_.end()) return;
    const v1::Node& node = nodes_[found->second];
    bar.parts.push_back({found->second, std::min<uint32_t>(cpus_of(node), node.hardware().cpus())});
  }

 private:
  std::span<const v1::Node> nodes_;
  std::unordered_map<std::string_view, size_t> positions_;
};

std::vector<std::string> NamesIn(std::string_view hostlist) {
  auto names = ExpandHostlist(hostlist);
  return names.ok() ? *std::move(names) : std::vector<std::string>();
}

Bar JobBar(const JobRow& row, const NodeIndex& index) {
  const v1::JobStatus& status = row.status();
  const bool waits = status.state() == v1::JOB_PENDING;
  Bar bar{.kind = waits ? Bar::Kind::kPlanned : Bar::Kind::kRunning,
          .name = DisplayId(row, TaskTextLimit()),
          .owner = row.spec().user(),
          .hostlist = waits ? row.job->outlook().planned_nodes() : status.nodes(),
          .start = StartTime(row),
          // A job that is over its limit still has its nodes.
          .end = EndTime(row) == 0 ? Chart::kNoEnd : std::max(EndTime(row), row.display->now + 1)};
  if (!waits) {
    for (const v1::NodeShare& share : status.shares()) {
      index.Add(bar, share.node(), [&share](const v1::Node&) { return share.cpus(); });
    }
    return bar;
  }
  // How a waiting job's CPUs will be spread is not settled, so they are drawn evenly.
  const std::vector<std::string> names = NamesIn(bar.hostlist);
  const bool whole = status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto even = static_cast<uint32_t>((status.cpus() + names.size() - 1 - i) / names.size());
    index.Add(bar, names[i], [&](const v1::Node&) { return whole ? UINT32_MAX : even; });
  }
  return bar;
}

Bar ReservationBar(const v1::Reservation& reservation, const NodeIndex& index) {
  Bar bar{.kind = Bar::Kind::kReserved,
          .name = reservation.name(),
          .owner = Or(reservation.users(), Or(reservation.groups(), reservation.accounts())),
          .hostlist = reservation.nodes(),
          .start = reservation.start_time(),
          .end = reservation.end_time()};
  std::unordered_map<std::string_view, size_t> cores;
  for (const v1::Reservation::Part& part : reservation.parts()) {
    cores[part.node()] = IndexSet::Parse(part.core_ids()).value_or(IndexSet{}).size();
  }
  for (const std::string& name : NamesIn(bar.hostlist)) {
    const auto part = cores.find(name);
    index.Add(bar, name, [&](const v1::Node& node) {
      if (part == cores.end()) return UINT32_MAX;
      return static_cast<uint32_t>(part->second) * node.hardware().threads_per_core();
    });
  }
  return bar;
}

// The start of the occurrence after the one at `start`, if the reservation recurs.
std::optional<int64_t> NextStart(const v1::Reservation& reservation, int64_t start) {
  if (HasFlag(reservation, v1::RESERVATION_HOURLY)) return start + kHour;
  for (int days = 1; days <= 7; ++days) {
    std::tm day = LocalTime(start);
    day.tm_mday += days;
    day.tm_isdst = -1;
    const int64_t next = std::mktime(&day);
    const bool weekend = day.tm_wday == 0 || day.tm_wday == 6;
    if (HasFlag(reservation, v1::RESERVATION_DAILY) ||
        HasFlag(reservation, weekend ? v1::RESERVATION_WEEKEND : v1::RESERVATION_WEEKDAY) ||
        (days == 7 && HasFlag(reservation, v1::RESERVATION_WEEKLY))) {
      return next;
    }
  }
  return std::nullopt;
}

struct ReservedBar {
  const v1::Reservation* reservation;
  Bar bar;
};

// Jobs are shown to their ends. A reservation, which may last a year, is shown to begin.
int64_t NaturalEnd(const Chart& chart, std::span<const ReservedBar> reservations) {
  int64_t end = chart.from + kHour;
  for (const Bar& bar : chart.bars) {
    end = std::max(end, bar.end == Chart::kNoEnd ? bar.start + kHour : bar.end);
  }
  for (const auto& [reservation, bar] : reservations) {
    if (bar.start > chart.from + kWeek) continue;
    end = std::max(end, bar.end < bar.start + kDay ? bar.end : bar.start + kHour);
  }
  return std::min(end, chart.from + kWeek);
}

}  // namespace

Chart BuildChart(std::span<const v1::Node> nodes, std::span<const v1::Job* const> jobs,
                 const v1::ReservationList& reservations, const Display& display,
                 std::optional<Duration> span) {
  Chart chart{.from = display.now};
  for (const v1::Node& node : nodes) {
    chart.nodes.push_back({node.name(), std::max(node.hardware().cpus(), 1U),
                           IsOutOfService(node) || node.not_responding()});
  }
  const NodeIndex index(nodes);
  for (const v1::Job* job : jobs) {
    Bar bar = JobBar(JobRow(*job, display), index);
    if (bar.hostlist.empty()) ++chart.jobs_left_out;
    if (!bar.parts.empty()) chart.bars.push_back(std::move(bar));
  }
  std::vector<ReservedBar> reserved;
  for (const v1::Reservation& reservation : reservations.reservations()) {
    Bar bar = ReservationBar(reservation, index);
    if (!bar.parts.empty() || bar.hostlist.empty())
      reserved.push_back({&reservation, std::move(bar)});
  }
  chart.until = span ? chart.from + span->count() : NaturalEnd(chart, reserved);
  chart.jobs_left_out +=
      std::erase_if(chart.bars, [&chart](const Bar& bar) { return bar.start >= chart.until; });

  for (auto& [reservation, bar] : reserved) {
    for (std::optional start = bar.start; start && *start < chart.until;
         start = NextStart(*reservation, *start)) {
      bar.end += *start - bar.start;
      bar.start = *start;
      chart.bars.push_back(bar);
    }
  }
  std::ranges::stable_sort(chart.bars, {}, &Bar::start);
  return chart;
}

std::vector<Tick> Ticks(const Chart& chart, size_t most) {
  constexpr int64_t kSteps[] = {60,        300,       600,        900,  1800,     kHour, 2 * kHour,
                                3 * kHour, 6 * kHour, 12 * kHour, kDay, 2 * kDay, kWeek};
  const int64_t least =
      (chart.until - chart.from) / std::max<int64_t>(static_cast<int64_t>(most), 1);
  const int64_t* round = std::ranges::upper_bound(kSteps, least);
  const int64_t step = round == std::end(kSteps) ? (least / kWeek + 1) * kWeek : *round;
  const int64_t zone = LocalTime(chart.from).tm_gmtoff;
  std::vector<Tick> ticks;
  for (int64_t time = ((chart.from + zone) / step + 1) * step - zone; time < chart.until;
       time += step) {
    ticks.push_back({time, ShowLocal(time, (time + zone) % kDay == 0 ? "%b %d" : "%H:%M")});
  }
  return ticks;
}

}  // namespace sluice::cli
