#include "ctld/core/usage.h"

#include <cmath>
#include <ctime>
#include <numbers>

#include "ctld/core/terms.h"

namespace sluice::core {
namespace {

using accounts::LimitKind;

double HalfLife(const State& state, const Meter& meter) {
  return meter.decays ? static_cast<double>(state.settings().priority.decay_half_life.count()) : 0;
}

// What is left at `to` of use from `from`.
double Decay(double half_life, Time from, Time to) {
  return half_life == 0 ? 1 : std::exp2(static_cast<double>((from - to).count()) / half_life);
}

// The seconds from `begin` to `end`, each decayed to `at`. Negative if `end` comes first, as it
// does for a job whose end became known only after it had been charged beyond it.
double DecayedSeconds(double half_life, Time begin, Time end, Time at) {
  if (half_life == 0) return static_cast<double>((end - begin).count());
  return half_life / std::numbers::ln2 * (Decay(half_life, end, at) - Decay(half_life, begin, at));
}

void Save(State& state, const Meter& meter) {
  state.Save(RecordKind::kUsage, meter.record, UsageOf(*state.accounting, meter));
}

void Charge(State& state, const Tally& tally, Time end) {
  const Regime& regime = *tally.regime;
  for (size_t i = 0; i < regime.meters.size(); ++i) {
    Meter& meter = *regime.meters[i];
    const double seconds =
        regime.usage_factor() *
        DecayedSeconds(HalfLife(state, meter), tally.since, end, state.accounting->charged_until);
    for (size_t d = 0; d < tally.amounts.size(); ++d) {
      Meter::Dimension& dimension = meter.dimensions[d];
      const double amount = static_cast<double>(tally.amounts[d]) * seconds;
      dimension.used = std::max(dimension.used + amount, 0.0);
      if (i < regime.own_meters) dimension.own = std::max(dimension.own + amount, 0.0);
    }
  }
}

void Count(const Tally& tally, int sign) {
  if (tally.regime == nullptr) return;
  for (Meter* meter : tally.regime->meters) {
    meter->submitted += sign * tally.submitted;
    meter->accruing += sign * tally.accruing;
    if (tally.amounts.empty()) continue;
    for (const NodeIndex node : tally.nodes) {
      if ((meter->nodes[node] += sign) == 0) meter->nodes.erase(node);
    }
    for (size_t d = 0; d < tally.amounts.size(); ++d) {
      Meter::Dimension& dimension = meter->dimensions[d];
      dimension.held += sign * tally.amounts[d];
      if (tally.running) {
        const double rate =
            static_cast<double>(sign * tally.amounts[d]) * tally.regime->usage_factor();
        dimension.rate += rate;
        dimension.since += rate * meter->Seconds(tally.since);
        dimension.until += rate * meter->Seconds(tally.until);
      }
      // Rounding errors must not outlast the jobs.
      if (dimension.held == 0) dimension.rate = dimension.since = dimension.until = 0;
    }
  }
}

// Whether a waiting job gains in priority with age, as far as the limits on that leave room.
bool Accrues(const State& state, const Job& job, const Regime& regime) {
  const int64_t eligible = job.status.eligible_time();
  return eligible != 0 && eligible <= ToUnix(state.now) &&
         std::ranges::none_of(regime.rules, [](const Rule& rule) {
           return rule.kind->measure == LimitKind::Measure::kAccruing &&
                  rule.meter->accruing >= rule.value;
         });
}

void NoteAccrual(State& state, Job& job, bool accrues) {
  const bool awaits = !accrues && job.status.eligible_time() != 0 &&
                      job.status.eligible_time() <= ToUnix(state.now);
  if (job.notes.awaits_accrual() == awaits) return;
  job.notes.set_awaits_accrual(awaits);
  job.notes.set_accrue_reset_time(ToUnix(state.now));
  state.Touch(job);
}

// The start of the period that `now` is in.
Time PeriodStart(std::string_view period, Time now) {
  const time_t seconds = ToUnix(now);
  tm local{};
  localtime_r(&seconds, &local);
  local.tm_sec = local.tm_min = local.tm_hour = 0;
  local.tm_isdst = -1;
  if (period == "WEEKLY") local.tm_mday -= local.tm_wday;
  if (period != "DAILY" && period != "WEEKLY") local.tm_mday = 1;
  if (period == "QUARTERLY") local.tm_mon -= local.tm_mon % 3;
  if (period == "YEARLY") local.tm_mon = 0;
  return FromUnix(mktime(&local));
}

Time RunningSince(const v1::JobStatus& status) {
  return FromUnix(std::max(status.start_time(), status.suspend_time()));
}

// Gives back what was charged beyond `until`, if the clock was set back.
void ChargeJobsUntil(State& state, Time until) {
  std::set<const Meter*> charged;
  for (auto& [id, job] : state.jobs) {
    Tally& tally = job.tally;
    const Time end = std::max(until, RunningSince(job.status));
    if (!tally.running || tally.since == end) continue;
    Charge(state, tally, end);
    Count(tally, -1);
    tally.since = end;
    Count(tally, 1);
    charged.insert(tally.regime->meters.begin(),
                   tally.regime->meters.begin() + static_cast<ptrdiff_t>(tally.regime->own_meters));
  }
  state.accounting->charged_until = until;
  for (const Meter* meter : charged) Save(state, *meter);
}

void ChargeUntil(State& state, Time until) {
  Accounting& accounting = *state.accounting;
  // Decay is not undone, since a clock that is years off would blow the usage up.
  if (until < accounting.charged_until) return ChargeJobsUntil(state, until);
  for (auto& [name, meter] : accounting.meters) {
    const double left = Decay(HalfLife(state, meter), accounting.charged_until, until);
    for (Meter::Dimension& dimension : meter.dimensions) {
      dimension.used *= left;
      dimension.own *= left;
    }
  }
  accounting.charged_until = until;
  ChargeJobsUntil(state, until);
}

}  // namespace

void Recount(State& state, Job& job) {
  const Regime& regime = RegimeOf(state, job);
  if (regime.meters.empty() && job.tally.regime == nullptr) return;
  const v1::JobStatus& status = job.status;
  const Tally before = std::exchange(job.tally, {});
  Count(before, -1);
  if (before.running && !job.IsRunning()) {
    Charge(state, before,
           job.HasEnded() ? FromUnix(status.end_time()) : std::max(state.now, before.since));
    for (size_t i = 0; i < before.regime->own_meters; ++i) Save(state, *before.regime->meters[i]);
  }
  if (job.IsDone() || regime.meters.empty()) return;

  Tally& tally = job.tally = {&regime};
  if (!job.HasEnded()) tally.submitted = job.InArray() ? std::ssize(job.tasks) : 1;
  if (job.IsPending()) {
    tally.accruing = Accrues(state, job, regime) ? 1 : 0;
    NoteAccrual(state, job, tally.accruing > 0);
  } else {
    tally.amounts = AmountsOf(state, status.allocated_tres());
    tally.nodes = job.nodes;
    tally.running = job.IsRunning();
    tally.since = std::max(state.accounting->charged_until, RunningSince(status));
    tally.until = status.end_time() != 0 ? FromUnix(status.end_time())
                                         : FromUnix(status.start_time()) + LengthOf(kUnlimited);
  }
  Count(tally, 1);
}

void ChargeRunningJobs(State& state) {
  Accounting& accounting = *state.accounting;
  const std::string& period = state.settings().priority.usage_reset_period;
  const Time reset = period == "NONE"  ? Time{}
                     : period == "NOW" ? state.config_time
                                       : PeriodStart(period, state.now);
  if (reset > accounting.last_reset) {
    ChargeUntil(state, std::max(reset, accounting.charged_until));
    accounting.last_reset = reset;
    for (auto& [name, meter] : accounting.meters) {
      if (meter.decays) ResetUsage(state, meter);
    }
  }
  ChargeUntil(state, state.now);
  records::UsageClock clock;
  clock.set_charged_until(ToUnix(accounting.charged_until));
  clock.set_last_reset(ToUnix(accounting.last_reset));
  state.Save(RecordKind::kUsageClock, "", clock);
}

void RecalculateFairShare(State& state) {
  Accounting& accounting = *state.accounting;
  const accounts::Book& book = *accounting.book;
  std::vector<const v1::Association*> associations;
  std::vector<accounts::Claimant> claimants;
  // The accounts from the root down to the present one, by position.
  std::vector<size_t> path;
  for (const v1::Association& one : book.records().associations()) {
    if (one.cluster() != book.cluster()) continue;
    while (!path.empty() && associations[path.back()] != book.ParentOf(one)) path.pop_back();
    claimants.push_back({path.empty() ? 0 : path.back(), !one.user().empty(),
                         one.uses_parent_share() && !path.empty(), one.shares(),
                         accounting.MeterOf(one).dimensions[kBillingDimension].used});
    path.push_back(associations.size());
    associations.push_back(&one);
  }
  const PrioritySettings& settings = state.settings().priority;
  const std::vector<accounts::FairShare> results =
      UsesFairTree(settings) ? accounts::FairTree(claimants)
                             : accounts::ClassicFairShare(claimants, settings.dampening_factor);
  for (size_t i = 0; i < associations.size(); ++i)
    accounting.shares[associations[i]] = {claimants[i].usage, results[i]};
}

void ResetUsage(State& state, Meter& meter) {
  if (!meter.record.empty() && meter.dimensions[kJobsDimension].own > 0)
    state.Erase(RecordKind::kUsage, meter.record);
  for (Meter::Dimension& dimension : meter.dimensions) dimension.used = dimension.own = 0;
}

records::UsageRecord UsageOf(const Accounting& accounting, const Meter& meter) {
  records::UsageRecord record;
  record.set_time(ToUnix(accounting.charged_until));
  record.set_wall_seconds(meter.dimensions[kJobsDimension].own);
  for (size_t d = kCpuDimension; d < meter.dimensions.size(); ++d) {
    if (meter.dimensions[d].own > 0)
      (*record.mutable_tres_seconds())[accounting.tres[d].first] = meter.dimensions[d].own;
  }
  return record;
}

void AddUsage(const State& state, const records::UsageRecord& record, Meter& meter) {
  const Accounting& accounting = *state.accounting;
  const Time stored = std::min(FromUnix(record.time()), accounting.charged_until);
  const double left = Decay(HalfLife(state, meter), stored, accounting.charged_until);
  meter.dimensions[kJobsDimension].own += left * record.wall_seconds();
  for (const auto& [name, seconds] : record.tres_seconds()) {
    if (const std::optional<size_t> dimension = accounting.DimensionOf(name))
      meter.dimensions[*dimension].own += left * seconds;
  }
}

}  // namespace sluice::core
