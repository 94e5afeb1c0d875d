#include "ctld/sched/planner.h"

#include "ctld/sched/preemption.h"
#include "ctld/sched/search.h"

namespace sluice::sched {

Wait Obstacle(const Ledger& ledger, const Request& request, Time now) {
  NodeSet outside_maintenance = ledger.usable();
  NodeSet unreserved = ledger.usable();
  for (const Reservation& reservation : ledger.reservations()) {
    if (!reservation.Overlaps({now, now + request.length}) ||
        !Bars(ledger, reservation, request.shape->rights)) {
      continue;
    }
    unreserved -= reservation.nodes;
    if (reservation.maintenance) outside_maintenance -= reservation.nodes;
  }
  if (FitEmpty(ledger, request, unreserved)) return Wait::kResources;
  if (FitEmpty(ledger, request, outside_maintenance)) return Wait::kReserved;
  return FitEmpty(ledger, request, ledger.usable()) ? Wait::kMaintenance : Wait::kUnavailable;
}

bool Planner::Frontier::Covers(Mebibytes memory, Duration length) const {
  return std::ranges::any_of(corners_, [&](const auto& corner) {
    return corner.first <= memory && corner.second <= length;
  });
}

void Planner::Frontier::Add(Mebibytes memory, Duration length) {
  std::erase_if(corners_, [&](const auto& corner) {
    return memory <= corner.first && length <= corner.second;
  });
  corners_.emplace_back(memory, length);
}

Planner::Planner(const Ledger& ledger, Policy policy)
    : ledger_(ledger), policy_(std::move(policy)), plan_(ledger) {}

void Planner::Restart() {
  stale_ = false;
  queue_.Reorder();
  plan_.Clear();
  cursor_ = 0;
  unclosed_ = NodeSet(ledger_.node_count());
  for (const auto& [weight, nodes] : ledger_.by_weight()) unclosed_ |= nodes;
  placed_.assign(policy_.partitions.size(), 0);
  blocked_.assign(policy_.partitions.size(), false);
  lessons_.clear();
  previous_places_ = std::exchange(places_, {});
}

void Planner::Run(Time now, Dispatcher& dispatcher, uint64_t work) {
  plan_.set_now(now);
  // Jobs that sort last cannot change what was decided for those ahead of them.
  if (std::exchange(finished_, false) && (stale_ || !queue_.AppendArrivals())) Restart();

  const uint64_t limit = plan_.work() + work;
  uint64_t examined = 0;
  for (; cursor_ < queue_.size(); ++cursor_, ++examined) {
    if (plan_.work() + examined >= limit) return;
    Entry& entry = queue_[cursor_];
    if (entry.gone) continue;
    if (policy_.shortest_first &&
        placed_[entry.request.shape->partition] >= policy_.reserve_depth) {
      deferred_.push_back(cursor_);
      deferred_sorted_ = false;
    } else {
      Examine(entry, dispatcher);
    }
  }
  if (!std::exchange(deferred_sorted_, true)) {
    std::ranges::sort(deferred_, std::greater{}, [&](size_t position) {
      return std::pair(queue_[position].request.length, position);
    });
  }
  for (; !deferred_.empty(); deferred_.pop_back(), ++examined) {
    if (plan_.work() + examined >= limit) return;
    if (Entry& entry = queue_[deferred_.back()]; !entry.gone) Examine(entry, dispatcher);
  }
  finished_ = true;
  previous_places_.clear();
}

void Planner::Examine(Entry& entry, Dispatcher& dispatcher) {
  const Shape& shape = *entry.request.shape;
  const uint32_t partition = shape.partition;
  if (!lessons_[&shape].cannot_start.Covers(entry.request.memory, entry.min_length) ||
      (entry.has_siblings && places_.contains(entry.rank.job))) {
    StartCopies(entry, dispatcher);
    if (entry.gone) return;
  }
  if (entry.opportunistic) return;

  Lessons& lessons = lessons_[&shape];
  entry.wait = Diagnose(entry, lessons);
  if (entry.wait == Wait::kResources) {
    if (blocked_[partition]) entry.wait = Wait::kPriority;
    if (!blocked_[partition] && !policy_.backfill) unclosed_ -= policy_.partitions[partition];
    blocked_[partition] = true;
  }
  if (policy_.backfill && entry.wait != Wait::kUnavailable) Reserve(entry, lessons);
}

void Planner::StartCopies(Entry& entry, Dispatcher& dispatcher) {
  // The place that a job has by one of its entries must not keep it from starting by another.
  std::vector<Place> lifted;
  if (const auto own = places_.find(entry.rank.job); entry.has_siblings && own != places_.end()) {
    lifted = own->second;
    for (const Place& place : lifted) plan_.Remove(entry.rank.job, *place.shape, place.placement);
  }

  while (!entry.gone) {
    const std::optional<Placement> placement = TryStart(entry);
    if (!placement) break;
    dispatcher.Start(entry, *placement, blocked_[entry.request.shape->partition]);
    if (!lifted.empty()) Invalidate();
  }
  if (entry.gone) return;
  for (const Place& place : lifted) plan_.Add(entry.rank.job, *place.shape, place.placement);

  const Shape* shape = entry.request.shape;
  const bool may_preempt = shape->rights.preempt_rank > 0 && ledger_.has_preemptible();
  if (may_preempt && (entry.opportunistic || TryPreempt(entry, dispatcher))) return;
  lessons_[shape].cannot_start.Add(entry.request.memory, entry.min_length);
}

std::optional<Placement> Planner::TryStart(const Entry& entry) {
  std::optional<Placement> placement = FitNow(plan_, entry.request, unclosed_);
  if (placement || entry.min_length == entry.request.length) return placement;

  const Request shortest{entry.request.shape, entry.request.memory, entry.min_length};
  placement = FitNow(plan_, shortest, unclosed_);
  if (placement) {
    const Time until =
        std::min(FitsUntil(plan_, *shortest.shape, *placement), plan_.now() + entry.request.length);
    placement->window.end = plan_.now() + std::chrono::floor<Minutes>(until - plan_.now());
  }
  return placement;
}

bool Planner::TryPreempt(const Entry& entry, Dispatcher& dispatcher) {
  uint32_t copies = 0;
  for (; copies < std::min(entry.copies, kMaxPlacesPerArray); ++copies) {
    std::optional<Preemption> preemption = PlanPreemption(plan_, entry.request, unclosed_);
    if (!preemption) break;
    // The place holds what is freed for this job, whatever the depth of the plan.
    AddPlace(entry, std::move(preemption->placement));
    for (const JobId victim : preemption->victims) dispatcher.Preempt(victim, entry.rank.job);
  }
  return copies > 0;
}

Wait Planner::Diagnose(const Entry& entry, Lessons& lessons) {
  const Request request{entry.request.shape, entry.request.memory, entry.min_length};
  if (!request.shape->layout.licenses.empty() && !LicensesFree(plan_, request)) {
    return Wait::kLicenses;
  }
  if (ledger_.all_usable() && ledger_.reservations().empty()) return Wait::kResources;

  // Obstacles are ordered, and a larger job meets one that is at least as bad. So if a smaller job
  // and a larger one met the same, this one does too.
  for (const auto& [obstacle, range] : lessons.obstacles) {
    if ((obstacle == Wait::kResources || range.from.Covers(request.memory, request.length)) &&
        (obstacle == Wait::kUnavailable || range.up_to.Covers(-request.memory, -request.length))) {
      return obstacle;
    }
  }
  const Wait obstacle = Obstacle(ledger_, request, plan_.now());
  lessons.obstacles[obstacle].from.Add(request.memory, request.length);
  lessons.obstacles[obstacle].up_to.Add(-request.memory, -request.length);
  return obstacle;
}

void Planner::Reserve(const Entry& entry, Lessons& lessons) {
  const Request& request = entry.request;
  uint32_t& placed = placed_[request.shape->partition];
  if (placed >= policy_.reserve_depth || places_.contains(entry.rank.job)) return;
  const uint32_t copies =
      std::min({entry.copies, kMaxPlacesPerArray, policy_.reserve_depth - placed});
  for (uint32_t copy = 0; copy < copies; ++copy) {
    if (lessons.cannot_be_placed.Covers(request.memory, request.length)) return;
    std::optional<Placement> placement = FitEarliest(plan_, request, plan_.now() + Duration{1});
    if (!placement) return lessons.cannot_be_placed.Add(request.memory, request.length);
    AddPlace(entry, std::move(*placement));
    ++placed;
  }
}

void Planner::AddPlace(const Entry& entry, Placement placement) {
  plan_.Add(entry.rank.job, *entry.request.shape, placement);
  places_[entry.rank.job].push_back({entry.rank, entry.request.shape, std::move(placement)});
}

const Planner::Place* Planner::PlaceOf(JobId job) const {
  for (const Places* places : {&places_, &previous_places_}) {
    if (const auto found = places->find(job); found != places->end()) return &found->second.front();
  }
  return nullptr;
}

void Planner::Withdraw(JobId job) {
  places_.erase(job);
  previous_places_.erase(job);
}

Plan Planner::PlanBefore(const Rank& rank, Time now) const {
  Plan plan(ledger_);
  plan.set_now(now);
  for (const auto& [job, places] : this->places()) {
    for (const Place& place : places) {
      if (place.rank < rank) plan.Add(job, *place.shape, place.placement);
    }
  }
  return plan;
}

}  // namespace sluice::sched
