#include "ctld/core/limits.h"

#include <cmath>

#include "ctld/core/allocation.h"
#include "ctld/core/job_lifecycle.h"

namespace sluice::core {
namespace {

using Measure = accounts::LimitKind::Measure;
using Scope = accounts::LimitKind::Scope;

// In seconds; far below what a limit can tell apart, and above the meters' rounding errors.
constexpr double kTolerance = 0.01;

double SecondsOf(const Rule& rule, const Need& need) {
  return static_cast<double>(need.amounts[rule.dimension]) *
         static_cast<double>(need.length.count());
}

double LimitSeconds(const Rule& rule) { return static_cast<double>(rule.value) * 60; }
int64_t WholeMinutes(double seconds) {
  return static_cast<int64_t>(std::min(seconds / 60, 0x1p62));
}

std::optional<Excess> CheckOneJob(const Rule& rule, const Need& need) {
  const Measure measure = rule.kind->measure;
  const int64_t amount = measure == Measure::kSizePerNode ? need.per_node[rule.dimension]
                         : measure == Measure::kMinutes   ? WholeMinutes(SecondsOf(rule, need))
                                                          : need.amounts[rule.dimension];
  const bool breaks = measure == Measure::kLeastSize
                          ? amount < rule.value
                          : measure != Measure::kPriority && amount > rule.value;
  return breaks ? std::optional(Excess{&rule, amount}) : std::nullopt;
}

// A node that the group has already is not counted again. Before its nodes are known, the job is
// taken to share as many as it could.
int64_t HeldWith(const Rule& rule, const Need& need) {
  const Meter& meter = *rule.meter;
  const int64_t amount = need.amounts[rule.dimension];
  if (rule.dimension != kNodeDimension) return meter.dimensions[rule.dimension].held + amount;
  if (need.nodes.empty()) return std::max<int64_t>(std::ssize(meter.nodes), amount);
  return std::ssize(meter.nodes) + std::ranges::count_if(need.nodes, [&](NodeIndex node) {
           return !meter.nodes.contains(node);
         });
}

std::optional<Excess> CheckGroup(const State& state, const Regime& regime, const Rule& rule,
                                 const Need& need) {
  const Meter& meter = *rule.meter;
  const size_t dimension = rule.dimension;
  if (need.amounts[dimension] == 0) return std::nullopt;
  const Measure measure = rule.kind->measure;
  if (measure == Measure::kHeld && HeldWith(rule, need) > rule.value) {
    return Excess{&rule, dimension == kNodeDimension ? std::ssize(meter.nodes)
                                                     : meter.dimensions[dimension].held};
  }
  if (measure != Measure::kRemainingMinutes && measure != Measure::kUsedMinutes)
    return std::nullopt;
  const bool is_budget = measure == Measure::kUsedMinutes;
  const double used = is_budget ? meter.UsedBy(dimension, state.now) : 0;
  if (is_budget && !state.settings().enforce.safe) {
    return used + kTolerance >= LimitSeconds(rule)
               ? std::optional(Excess{&rule, WholeMinutes(used)})
               : std::nullopt;
  }
  const double promised = used + meter.RemainingAt(dimension, state.now);
  const double factor =
      !is_budget || regime.Has(v1::Qos::USAGE_FACTOR_SAFE) ? regime.usage_factor() : 1;
  if (promised + factor * SecondsOf(rule, need) <= LimitSeconds(rule) + kTolerance)
    return std::nullopt;
  return Excess{&rule, WholeMinutes(promised)};
}

// When a budget of the job's runs out at the present rate, and which.
std::pair<Time, const Rule*> Exhaustion(const State& state, const Job& job) {
  std::pair<Time, const Rule*> first{sched::kNever, nullptr};
  if (!job.tally.running || state.settings().enforce.safe) return first;
  for (const Rule& rule : job.tally.regime->rules) {
    if (rule.kind->measure != Measure::kUsedMinutes || job.tally.amounts[rule.dimension] == 0)
      continue;
    const double rate = rule.meter->dimensions[rule.dimension].rate;
    if (rate <= kTolerance) continue;
    const double left = LimitSeconds(rule) - rule.meter->UsedBy(rule.dimension, state.now);
    const double seconds = std::clamp(std::ceil((left - kTolerance) / rate), 0.0, 0x1p32);
    if (const Time end = state.now + Duration{static_cast<int64_t>(seconds)}; end < first.first)
      first = {end, &rule};
  }
  return first;
}

}  // namespace

Need NeedOf(const State& state, const v1::JobSpec& spec, const Terms& terms) {
  Need need{AmountsOf(state, TresOf(state, spec, terms))};
  need.length = LengthOf(spec.time_min() > 0 ? spec.time_min() : terms.time_limit);
  const int64_t nodes =
      std::min(terms.layout.max_nodes, std::max(terms.Tasks(), terms.layout.min_nodes));
  for (const int64_t amount : need.amounts) need.per_node.push_back((amount + nodes - 1) / nodes);
  return need;
}

Need NeedOf(const State& state, std::string_view licenses, const Partition& partition,
            const sched::Placement& placement) {
  Need need{AmountsOf(state, TresOf(state, partition, placement.grants, licenses))};
  need.length = placement.window.end - placement.window.begin;
  need.per_node.resize(need.amounts.size());
  for (const sched::Grant& grant : placement.grants) {
    need.nodes.push_back(grant.node);
    const Amounts own = AmountsOf(state, TresOf(state, partition, std::span(&grant, 1), ""));
    std::ranges::transform(own, need.per_node, need.per_node.begin(), std::ranges::max);
  }
  return need;
}

std::optional<Excess> ExcessOfJob(const Regime& regime, const Need& need) {
  for (const Rule& rule : regime.rules) {
    if (rule.kind->scope != Scope::kJob) continue;
    if (const std::optional<Excess> excess = CheckOneJob(rule, need)) return excess;
  }
  return std::nullopt;
}

std::optional<Excess> ExcessByItself(const Regime& regime, const Need& need) {
  if (const std::optional<Excess> excess = ExcessOfJob(regime, need)) return excess;
  for (const Rule& rule : regime.rules) {
    const Measure measure = rule.kind->measure;
    const bool in_minutes =
        measure == Measure::kUsedMinutes || measure == Measure::kRemainingMinutes;
    if (in_minutes ? SecondsOf(rule, need) > LimitSeconds(rule)
                   : measure == Measure::kHeld && need.amounts[rule.dimension] > rule.value) {
      return Excess{&rule};
    }
  }
  return std::nullopt;
}

std::optional<Excess> ExcessNow(const State& state, const Regime& regime, const Need& need) {
  for (const Rule& rule : regime.rules) {
    const std::optional<Excess> excess = rule.kind->scope == Scope::kJob
                                             ? CheckOneJob(rule, need)
                                             : CheckGroup(state, regime, rule, need);
    if (excess) return excess;
  }
  return std::nullopt;
}

std::optional<Excess> ExcessWithOthers(const State& state, const Claimant& claimant,
                                       std::span<const Claimant> all) {
  for (const Rule& rule : claimant.regime->rules) {
    if (rule.kind->scope == Scope::kJob) continue;
    Need sum{Amounts(claimant.need.amounts.size())};
    std::set<NodeIndex> nodes;
    for (const Claimant& other : all) {
      if (std::ranges::count(other.regime->rules, rule.meter, &Rule::meter) == 0) continue;
      sum.amounts[rule.dimension] += other.need.amounts[rule.dimension];
      sum.length = std::max(sum.length, other.need.length);
      nodes.insert(other.need.nodes.begin(), other.need.nodes.end());
    }
    sum.nodes.assign(nodes.begin(), nodes.end());
    if (const auto excess = CheckGroup(state, *claimant.regime, rule, sum)) return excess;
  }
  return std::nullopt;
}

bool LeavesRoom(const Regime& regime, const Need& need, const sched::Rank& rank) {
  return std::ranges::all_of(regime.rules, [&](const Rule& rule) {
    if (rule.kind->measure != Measure::kHeld || need.amounts[rule.dimension] == 0) return true;
    if (rule.dimension == kNodeDimension && need.nodes.empty()) return true;
    int64_t total = HeldWith(rule, need);
    std::set<NodeIndex> nodes;
    for (const Meter::Planned& planned : rule.meter->planned) {
      // Its place by another of its entries would be given up for this one.
      if (planned.job == rank.job && planned.alternative != rank.alternative) continue;
      if (total > rule.value) break;
      if (rule.dimension != kNodeDimension) {
        total += planned.amounts[rule.dimension];
        continue;
      }
      total += std::ranges::count_if(planned.nodes, [&](NodeIndex node) {
        return !rule.meter->nodes.contains(node) && !std::ranges::binary_search(need.nodes, node) &&
               nodes.insert(node).second;
      });
    }
    return total <= rule.value;
  });
}

void NotePlace(State& state, const Regime& regime, Need need, const sched::Rank& rank) {
  std::set<Meter*> meters;
  for (const Rule& rule : regime.rules) {
    if (rule.kind->measure == Measure::kHeld) meters.insert(rule.meter);
  }
  const Meter::Planned place{rank.job, rank.alternative, std::move(need.amounts),
                             std::move(need.nodes)};
  for (Meter* meter : meters) {
    if (meter->planned.empty()) state.accounting->with_places.push_back(meter);
    std::erase_if(meter->planned, [&](const Meter::Planned& other) {
      return other.job == rank.job && other.alternative != rank.alternative;
    });
    meter->planned.push_back(place);
  }
}

void ForgetPlaces(State& state) {
  for (Meter* meter : std::exchange(state.accounting->with_places, {})) meter->planned.clear();
}

std::optional<NodeSet> NodesWithinLimits(const State& state, const Regime& regime) {
  std::optional<NodeSet> within;
  for (const Rule& rule : regime.rules) {
    if (rule.kind->measure != Measure::kHeld || rule.dimension != kNodeDimension ||
        std::ssize(rule.meter->nodes) < rule.value) {
      continue;
    }
    NodeSet used = state.inventory.NoNodes();
    for (const auto& [node, jobs] : rule.meter->nodes) {
      if (node != kNoNode) used.Add(node);
    }
    within = within ? *within & used : used;
  }
  return within;
}

Status CheckSubmitLimits(const State& state, const Regime& regime, int64_t count,
                         const Regime* former) {
  for (const Rule& rule : regime.rules) {
    if (rule.kind->measure != Measure::kSubmitted ||
        (former != nullptr && std::ranges::count(former->meters, rule.meter) > 0)) {
      continue;
    }
    if (rule.meter->submitted + count > rule.value)
      return RefusalFor(state, {&rule, rule.meter->submitted});
  }
  return {};
}

std::string Describe(const State& state, const Excess& excess) {
  const Rule& rule = *excess.rule;
  const std::string& tres = state.accounting->tres[rule.dimension].first;
  const Measure measure = rule.kind->measure;
  const bool in_minutes = measure == Measure::kMinutes || measure == Measure::kUsedMinutes ||
                          measure == Measure::kRemainingMinutes;
  const std::string_view unit = in_minutes ? " minutes" : tres == "mem" ? "M" : "";
  return fmt::format("{} has {}={}{}{}{}, and {} {}{}", rule.owner, rule.name, tres,
                     tres.empty() ? "" : "=", rule.value, unit,
                     rule.kind->scope == Scope::kJob ? "the job asks for" : "its jobs take up",
                     excess.used, unit);
}

Refusal RefusalFor(const State& state, const Excess& excess) {
  return Refusal(Error::kAccountingPolicy)
      .Cause(excess.rule->reason)
      .Hint("{}", Describe(state, excess));
}

void EnforceBudgets(State& state) {
  std::vector<std::pair<JobId, const Rule*>> spent;
  Time next = sched::kNever;
  for (const auto& [id, job] : state.jobs) {
    const auto [end, rule] = Exhaustion(state, job);
    if (end <= state.now) spent.emplace_back(id, rule);
    if (end > state.now) next = std::min(next, end);
  }
  for (const auto& [id, rule] : spent) {
    Job& job = state.jobs.at(id);
    job.status.set_system_comment(fmt::format("{} has used up its {}", rule->owner, rule->name));
    EndJob(state, job, {v1::JOB_TIMEOUT, rule->reason, v1::NodeOrder::Terminate::CAUSE_TIME_LIMIT});
  }
  state.SetTimer(Timer::Kind::kBudgets, 0, state.accounting->wake, next);
}

void WatchBudgets(State& state, const Job& job) {
  Time& wake = state.accounting->wake;
  state.SetTimer(Timer::Kind::kBudgets, 0, wake, std::min(wake, Exhaustion(state, job).first));
}

}  // namespace sluice::core
