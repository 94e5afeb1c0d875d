#include "ctld/store/usage_report.h"

#include <array>
#include <cmath>
#include <map>
#include <tuple>

namespace sluice::store {
namespace {

using TresList = google::protobuf::RepeatedPtrField<v1::Tres>;

struct Span {
  int64_t begin = 0;
  int64_t end = 0;

  // An end of 0 is none.
  Span Within(Span period) const {
    return {std::max(begin, period.begin), end == 0 ? period.end : std::min(end, period.end)};
  }
  int64_t length() const { return std::max<int64_t>(end - begin, 0); }
};

// What the cluster had of each TRES, and what became of it, hour by hour.
class Hours {
 public:
  enum Use : uint8_t { kHad, kAllocated, kOut, kMaintenance, kWanted, kUses };

  explicit Hours(Span period) : period_(period) {}

  void Add(Use use, const TresList& list, Span span, double factor = 1) {
    span = span.Within(period_);
    if (span.length() == 0) return;
    for (const v1::Tres& tres : list) {
      Series& series = series_[tres.name()];
      if (use == kHad) series.count = std::max(series.count, tres.count());
      const double amount = factor * static_cast<double>(tres.count());
      // As if it lasted from its start for good, less the same from its end.
      for (const auto& [time, sign] : {std::pair(span.begin, 1), std::pair(span.end, -1)}) {
        Change& change = series.changes[time / kHour][use];
        change.rate += sign * amount;
        change.missed += sign * amount * static_cast<double>(time % kHour);
      }
    }
  }

  void Report(v1::UsageReport& report) const {
    for (const auto& [name, series] : series_) {
      if (series.count == 0) continue;
      v1::UsageReport::Cluster& out = *report.add_cluster();
      out.set_tres(name);
      out.set_count(series.count);
      std::array<double, kUses> rates{};
      for (auto step = series.changes.begin(); step != series.changes.end(); ++step) {
        std::array<int64_t, kUses> first{};
        std::array<int64_t, kUses> later{};
        const auto next = std::next(step);
        const int64_t quiet = next == series.changes.end() ? 0 : next->first - step->first - 1;
        for (size_t use = 0; use < kUses; ++use) {
          rates[use] += step->second[use].rate;
          first[use] = std::llround(rates[use] * kHour - step->second[use].missed);
          later[use] = std::llround(rates[use] * kHour * static_cast<double>(quiet));
        }
        Divide(first, out);
        Divide(later, out);
      }
    }
  }

 private:
  static constexpr int64_t kHour = 3600;

  struct Change {
    double rate = 0;
    // The part of the hour that had passed before it.
    double missed = 0;
  };
  struct Series {
    int64_t count = 0;
    std::map<int64_t, std::array<Change, kUses>> changes;
  };

  static void Divide(const std::array<int64_t, kUses>& amounts, v1::UsageReport::Cluster& out) {
    int64_t left = std::max<int64_t>(amounts[kHad] - amounts[kAllocated], 0);
    const auto take = [&](Use use) {
      const int64_t taken = std::clamp<int64_t>(amounts[use], 0, left);
      left -= taken;
      return taken;
    };
    out.set_reported(out.reported() + amounts[kHad]);
    out.set_allocated(out.allocated() + amounts[kAllocated]);
    out.set_down(out.down() + take(kOut));
    out.set_planned_down(out.planned_down() + take(kMaintenance));
    const int64_t planned = take(kWanted);
    out.set_planned(out.planned() + planned);
    out.set_overcommitted(out.overcommitted() + amounts[kWanted] - planned);
    out.set_idle(out.idle() + left);
  }

  Span period_;
  std::map<std::string, Series> series_;
};

Status AddJournal(Store& store, Span period, Hours& hours) {
  v1::JournalRequest request;
  request.set_start_time(period.begin);
  request.set_end_time(period.end);
  for (const auto kind :
       {v1::JournalEntry::NODE, v1::JournalEntry::CLUSTER, v1::JournalEntry::RESERVATION})
    request.add_kinds(kind);
  int64_t position = 0;
  for (bool done = false; !done;) {
    v1::JournalPage page;
    ASSIGN_OR_RETURN(done, store.ReadJournal(request, position, page));
    for (const v1::JournalEntry& entry : page.entries()) {
      const Span span{entry.start_time(), entry.end_time()};
      hours.Add(Hours::kHad, entry.cluster().tres(), span);
      hours.Add(entry.node().state() == "FUTURE" ? Hours::kMaintenance : Hours::kOut,
                entry.node().tres(), span);
      if (std::ranges::count(entry.reservation().flags(), v1::RESERVATION_MAINT) > 0)
        hours.Add(Hours::kMaintenance, entry.reservation().tres(), span);
    }
  }
  return {};
}

// From its start to its end, and how much of that it was not suspended. History does not say when a
// job was suspended, so that time is taken evenly from all of it.
std::pair<Span, double> RunOf(const v1::JobStatus& status, Time now) {
  if (status.start_time() == 0) return {{0, -1}, 0};
  const Span span{status.start_time(), IsFinal(status.state()) ? status.end_time() : ToUnix(now)};
  const auto ran = static_cast<double>(core::RunTime(status, now).count());
  return {span, span.length() > 0 ? ran / static_cast<double>(span.length()) : 1};
}

void AddWait(const v1::JobStatus& status, Hours& hours) {
  if (status.eligible_time() == 0) return;
  const double tasks =
      status.has_array() ? static_cast<double>(core::TasksOf(status.array()).size()) : 1;
  hours.Add(
      Hours::kWanted, status.requested_tres(),
      {status.eligible_time(), status.start_time() != 0 ? status.start_time() : status.end_time()},
      tasks);
}

using RowKey =
    std::tuple<std::string, std::string, std::string, std::string, std::string, uint32_t>;
struct RowSum {
  uint64_t jobs = 0;
  std::map<std::string, double> tres;
};

RowKey KeyOf(const v1::Job& job, bool by_size) {
  const v1::JobSpec& spec = job.spec();
  return {spec.account(),
          spec.user(),
          spec.qos().empty() ? "normal" : spec.qos(),
          spec.wckey().substr(spec.wckey().starts_with('*') ? 1 : 0),
          job.status().reservation(),
          by_size ? job.status().cpus() : 0};
}

void AddRows(const std::map<RowKey, RowSum>& rows, v1::UsageReport& report) {
  for (const auto& [key, sum] : rows) {
    const auto& [account, user, qos, wckey, reservation, cpus] = key;
    v1::UsageReport::Row& row = *report.add_rows();
    row.set_account(account);
    row.set_user(user);
    row.set_qos(qos);
    row.set_wckey(wckey);
    row.set_reservation(reservation);
    row.set_cpus(cpus);
    row.set_jobs(sum.jobs);
    for (const auto& [name, seconds] : sum.tres) {
      v1::Tres& tres = *row.add_tres();
      tres.set_name(name);
      tres.set_count(std::llround(seconds));
    }
  }
}

}  // namespace

Result<v1::UsageReport> SumUsage(Store& store, const v1::UsageRequest& request, Time now,
                                 const std::function<bool(const v1::JobSpec&)>& visible) {
  const Span period = Span{request.start_time(), request.end_time()}.Within({0, ToUnix(now)});
  v1::UsageReport report;
  if (period.length() == 0) return report;
  v1::HistoryRequest wanted;
  *wanted.mutable_filter() = request.filter();
  wanted.mutable_filter()->clear_states();
  wanted.set_start_time(period.begin);
  wanted.set_end_time(period.end);
  wanted.set_all_attempts(true);
  ASSIGN_OR_RETURN(HistoryQuery query, HistoryQuery::Create(wanted));
  ASSIGN_OR_RETURN(const std::unique_ptr<HistoryCursor> cursor,
                   store.ReadHistory(std::move(query)));

  Hours hours(period);
  std::map<RowKey, RowSum> rows;
  for (v1::JobPage page; !cursor->done(); page.Clear()) {
    RETURN_IF_REFUSED(cursor->NextPage(page));
    for (const v1::Job& job : page.jobs()) {
      AddWait(job.status(), hours);
      const auto [run, part] = RunOf(job.status(), now);
      if (job.status().start_time() == 0 || run.begin >= period.end ||
          (run.end <= period.begin && run.begin < period.begin)) {
        continue;
      }
      hours.Add(Hours::kAllocated, job.status().allocated_tres(), run, part);
      if (!visible(job.spec())) continue;
      RowSum& row = rows[KeyOf(job, request.by_size())];
      ++row.jobs;
      const double seconds = part * static_cast<double>(run.Within(period).length());
      for (const v1::Tres& tres : job.status().allocated_tres())
        row.tres[tres.name()] += seconds * static_cast<double>(tres.count());
    }
  }
  AddRows(rows, report);
  if (wanted.filter().ByteSizeLong() > 0) return report;
  RETURN_IF_REFUSED(AddJournal(store, period, hours));
  hours.Report(report);
  return report;
}

}  // namespace sluice::store
