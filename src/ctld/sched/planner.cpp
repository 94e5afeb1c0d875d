#include "ctld/sched/planner.h"

#include <utility>

#include "ctld/sched/lessons.h"
#include "ctld/sched/preemption.h"
#include "ctld/sched/search.h"

namespace sluice::sched {
namespace {

// What starting a job costs the caller, in looks at a node.
constexpr uint64_t kWorkPerStart = 200;
constexpr uint64_t kWorkPerLimitCheck = 10;

Request Resized(const Request& request, Size size) {
  return {request.shape, size.memory, size.length};
}

Size LeastSize(const Entry& entry) { return {entry.request.memory, entry.min_length}; }

// With --time-min, for the most whole minutes that fit.
std::optional<Placement> FitLongest(Plan& plan, const Entry& entry, const NodeSet& nodes) {
  const auto fit = [&](Duration length) {
    return FitNow(plan, Resized(entry.request, {entry.request.memory, length}), nodes);
  };
  std::optional<Placement> best = fit(entry.min_length);
  if (!best || entry.min_length == entry.request.length) return best;
  if (std::optional<Placement> whole = fit(entry.request.length)) return whole;
  Minutes fits = std::chrono::floor<Minutes>(entry.min_length);
  for (Minutes fails = std::chrono::ceil<Minutes>(entry.request.length);
       fails - fits > Minutes{1};) {
    const Minutes middle = (fits + fails) / 2;
    std::optional<Placement> longer = fit(middle);
    (longer ? fits : fails) = middle;
    if (longer) best = std::move(longer);
  }
  return best;
}

}  // namespace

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

Planner::Planner(const Ledger& ledger, Policy policy)
    : ledger_(ledger),
      policy_(std::move(policy)),
      plan_(ledger),
      lessons_(std::make_unique<Lessons>()) {}

Planner::~Planner() = default;

void Planner::Restart() {
  stale_ = false;
  replanning_ = true;
  queue_.Reorder();
  plan_.Clear();
  lessons_->outlook().Reset();
  cursor_ = 0;
  outdated_ = kNever;
  unclosed_ = NodeSet(ledger_.node_count());
  for (const auto& [weight, nodes] : ledger_.by_weight()) unclosed_ |= nodes;
  placed_.assign(policy_.partitions.size(), 0);
  placed_of_array_.clear();
  gangs_examined_.clear();
  blocked_.assign(policy_.partitions.size(), false);
  lessons_->Clear();
  previous_places_ = std::exchange(places_, {});
}

void Planner::Run(Time now, Dispatcher& dispatcher, uint64_t work) {
  if (now != plan_.now()) lessons_->Clear();
  plan_.set_now(now);
  work_limit_ = plan_.work() + std::clamp<uint64_t>(work, 1, INT64_MAX);
  // Jobs that sort last cannot change what was decided for those ahead of them.
  if (std::exchange(finished_, false) && (stale_ || now >= outdated_ || !queue_.AppendArrivals())) {
    Restart();
    dispatcher.ForgetPlaces();
  }

  const bool shortest_first = policy_.shortest_first && policy_.backfill;
  for (; cursor_ < queue_.size(); ++cursor_) {
    Entry& entry = queue_[cursor_];
    if (entry.gone) continue;
    if (shortest_first && placed_[entry.request.shape->partition] >= policy_.reserve_depth) {
      deferred_.push_back(cursor_);
      deferred_sorted_ = false;
    } else if (!Examine(entry, dispatcher)) {
      return;
    }
  }
  if (!std::exchange(deferred_sorted_, true)) {
    std::ranges::sort(deferred_, std::greater{}, [&](size_t position) {
      return std::pair(queue_[position].request.length, position);
    });
  }
  for (; !deferred_.empty(); deferred_.pop_back()) {
    if (Entry& entry = queue_[deferred_.back()]; !entry.gone && !Examine(entry, dispatcher)) return;
  }
  finished_ = true;
  if (std::exchange(replanning_, false)) previous_places_.clear();
}

bool Planner::Examine(Entry& entry, Dispatcher& dispatcher) {
  if (OutOfWork()) return false;
  plan_.Spend(1);
  if (entry.in_gang) {
    ExamineGang(entry, dispatcher);
    return true;
  }
  // The places that a job has by one of its entries must not stand in the way of another.
  std::vector<Place> former;
  if (entry.has_siblings) former = LiftPlaces(entry.rank.job);

  const uint32_t copies = entry.copies;
  const bool done = StartSomehow(entry, dispatcher);
  if (!former.empty() && (entry.gone || entry.copies != copies)) Invalidate();
  if (entry.gone) return true;

  const Time to_beat = former.empty() ? kNever : former.front().placement.window.begin;
  const bool may_wait = done && !entry.opportunistic && entry.wait != Wait::kLimit;
  if (may_wait && PlanAhead(entry, to_beat, dispatcher)) return true;
  for (Place& place : former) AddPlace(std::move(place));
  return done;
}

// A job's entries of equal precedence are all tried before any of them preempts or blocks others.
bool Planner::StartSomehow(Entry& entry, Dispatcher& dispatcher) {
  for (Entry* way = &entry; way != nullptr;) {
    if (!StartCopies(*way, dispatcher)) return false;
    if (entry.gone || !entry.has_siblings) break;
    Rank next = way->rank;
    ++next.alternative;
    way = queue_.Find(next);
  }
  return true;
}

bool Planner::StartCopies(Entry& entry, Dispatcher& dispatcher) {
  const Shape* shape = entry.request.shape;
  if (entry.wait == Wait::kLimit) entry.wait = Wait::kUnexamined;
  if (!IsAdmitted(entry, nullptr, dispatcher)) return true;
  if (lessons_->Of(shape).to_start.Covers(LeastSize(entry))) return true;
  while (std::optional<Placement> placement = FitLongest(plan_, entry, unclosed_)) {
    if (!IsAdmitted(entry, &*placement, dispatcher)) {
      const std::optional<NodeSet> nodes = dispatcher.NodesWithinLimits(entry);
      placement = nodes ? FitLongest(plan_, entry, unclosed_ & *nodes) : std::nullopt;
      if (!placement || !IsAdmitted(entry, &*placement, dispatcher)) return true;
      entry.wait = Wait::kUnexamined;
    }
    dispatcher.Start(entry, *placement, blocked_[shape->partition]);
    plan_.Spend(kWorkPerStart);
    if (entry.gone) return true;
    if (OutOfWork()) return false;
    if (!IsAdmitted(entry, nullptr, dispatcher)) return true;
  }
  lessons_->Of(shape).to_start.Add(LeastSize(entry), [&](Size size) {
    return MightFitNow(plan_, Resized(entry.request, size), unclosed_);
  });
  return true;
}

bool Planner::PlanAhead(Entry& entry, Time to_beat, Dispatcher& dispatcher) {
  entry.wait = Diagnose(entry);
  const bool is_possible = entry.wait != Wait::kUnavailable;
  const bool placed =
      (is_possible || ledger_.has_away()) && to_beat > plan_.now() &&
      ((is_possible && Preempt(entry, dispatcher)) || Reserve(entry, to_beat, dispatcher));
  const uint32_t partition = entry.request.shape->partition;
  if (entry.wait == Wait::kResources) entry.wait = Block(partition);
  // Without a plan, this is how it keeps its turn until its nodes are back.
  if (!is_possible && !policy_.backfill && ledger_.has_away() && !blocked_[partition] &&
      FitEmpty(ledger_, entry.request, ledger_.usable() | ledger_.away())) {
    Block(partition);
  }
  return placed;
}

Wait Planner::Block(uint32_t partition) {
  if (blocked_[partition]) return Wait::kPriority;
  blocked_[partition] = true;
  if (!policy_.backfill) unclosed_ -= policy_.partitions[partition];
  return Wait::kResources;
}

// A gang has the place in the queue of its best member.
void Planner::ExamineGang(const Entry& entry, Dispatcher& dispatcher) {
  const std::vector<Member> members = dispatcher.GangOf(entry);
  if (members.empty() || !gangs_examined_.insert(members.front().front()->rank.job).second) return;
  const uint32_t partition = entry.request.shape->partition;
  for (const Member& member : members) {
    for (Entry* way : member) way->wait = Wait::kUnexamined;
  }
  if (std::ranges::any_of(members, [&](const Member& member) {
        return !IsAdmitted(*member.front(), nullptr, dispatcher) &&
               member.front()->wait == Wait::kLimit;
      })) {
    return;
  }
  std::vector<Seat> seats = FitGangNow(plan_, members, unclosed_);
  if (!seats.empty()) {
    if (!AreAdmitted(seats, dispatcher)) return;
    plan_.Spend(kWorkPerStart * seats.size());
    return dispatcher.StartGang(seats, blocked_[partition]);
  }

  Wait wait = Wait::kResources;
  for (const Member& member : members) wait = std::max(wait, Diagnose(*member.front()));
  if ((wait != Wait::kUnavailable || ledger_.has_away()) && policy_.backfill && entry.reserves &&
      placed_[partition] < policy_.reserve_depth) {
    seats = FitGangEarliest(plan_, members, plan_.now() + Duration{1});
    if (!AreAdmitted(seats, dispatcher)) return;
  }
  for (Seat& seat : seats) {
    if (seat.entry->limited) dispatcher.Placed(*seat.entry, seat.placement);
    AddPlace({seat.entry->rank, seat.entry->request.shape, std::move(seat.placement)});
  }
  if (wait == Wait::kResources) wait = Block(partition);
  for (const Member& member : members) member.front()->wait = wait;
}

bool Planner::AreAdmitted(std::span<Seat> seats, Dispatcher& dispatcher) {
  for (Seat& seat : seats) {
    if (IsAdmitted(*seat.entry, &seat.placement, dispatcher)) continue;
    if (seat.entry->wait != Wait::kLimit) seat.entry->wait = Wait::kPriority;
    return false;
  }
  Entry* const over = dispatcher.OverLimitTogether(seats);
  if (over != nullptr) over->wait = Wait::kLimit;
  return over == nullptr;
}

bool Planner::IsAdmitted(Entry& entry, const Placement* placement, Dispatcher& dispatcher) {
  if (!entry.limited) return true;
  plan_.Spend(kWorkPerLimitCheck);
  const Dispatcher::Verdict verdict = dispatcher.Admits(entry, placement);
  if (verdict == Dispatcher::Verdict::kOverLimit) entry.wait = Wait::kLimit;
  return verdict == Dispatcher::Verdict::kAdmitted;
}

Wait Planner::Diagnose(const Entry& entry) {
  Size size = LeastSize(entry);
  const Request request = Resized(entry.request, size);
  if (!request.shape->layout.licenses.empty() && !LicensesFree(plan_, request)) {
    return Wait::kLicenses;
  }
  if (ledger_.reservations().empty()) {
    if (ledger_.all_usable()) return Wait::kResources;
    size.length = {};
  }
  Obstacles& known = lessons_->Of(request.shape).obstacles;
  Wait obstacle = known.Find(size);
  if (obstacle == Wait::kUnexamined) {
    obstacle = Obstacle(ledger_, request, plan_.now());
    known.Add(size, obstacle);
    plan_.Spend(ledger_.node_count() / 16);
  }
  return obstacle;
}

bool Planner::Preempt(Entry& entry, Dispatcher& dispatcher) {
  const Shape* shape = entry.request.shape;
  if (shape->rights.preempt_rank == 0 || !ledger_.has_preemptible()) return false;
  const auto has_room = [&] { return !entry.limited || dispatcher.MayHavePlace(entry); };
  const Size least = LeastSize(entry);
  uint32_t copies = 0;
  for (; copies < std::min(entry.copies, kMaxPlacesPerArray); ++copies) {
    if (lessons_->Of(shape).to_preempt.Covers(least) || !has_room()) break;
    std::optional<Preemption> preemption = PlanPreemption(plan_, entry.request, unclosed_);
    if (!preemption && least.length < entry.request.length) {
      preemption = PlanPreemption(plan_, Resized(entry.request, least), unclosed_);
    }
    if (!preemption) {
      lessons_->Of(shape).to_preempt.Add(least, [&](Size size) {
        return MightFitByPreempting(plan_, Resized(entry.request, size), unclosed_);
      });
      break;
    }
    if (!IsAdmitted(entry, &preemption->placement, dispatcher)) break;
    if (entry.limited) dispatcher.Placed(entry, preemption->placement);
    // The place holds what is freed for this job, whatever the depth of the plan.
    AddPlace({entry.rank, shape, std::move(preemption->placement)});
    for (const JobId victim : preemption->victims) dispatcher.Preempt(victim, entry.rank.job);
    // A victim may free more than this job takes.
    if (!preemption->victims.empty()) lessons_->Clear();
  }
  return copies > 0;
}

bool Planner::Reserve(Entry& entry, Time to_beat, Dispatcher& dispatcher) {
  const Request& request = entry.request;
  const Size size{request.memory, request.length};
  uint32_t copies = 0;
  for (; policy_.backfill && entry.reserves && copies < entry.copies; ++copies) {
    if (placed_[request.shape->partition] >= policy_.reserve_depth) break;
    Frontier& never_placed = lessons_->Of(request.shape).never_placed;
    if (never_placed.Covers(size)) break;
    if (placed_of_array_[entry.rank.submission] >= kMaxPlacesPerArray) break;
    if (entry.limited && !dispatcher.MayHavePlace(entry)) break;
    std::optional<Placement> placement =
        FitEarliest(plan_, request, plan_.now() + Duration{1}, lessons_->outlook());
    if (!placement) never_placed.Add(size);
    if (!placement || (copies == 0 && placement->window.begin >= to_beat)) break;
    if (!IsAdmitted(entry, &*placement, dispatcher)) break;
    if (entry.limited) dispatcher.Placed(entry, *placement);
    AddPlace({entry.rank, request.shape, std::move(*placement)});
  }
  return copies > 0;
}

void Planner::AddPlace(Place place) {
  const JobId job = place.rank.job;
  plan_.Add(job, *place.shape, place.placement);
  lessons_->outlook().Touch(place.placement);
  ++placed_[place.shape->partition];
  ++placed_of_array_[place.rank.submission];
  outdated_ =
      std::min(outdated_, std::max(place.placement.window.begin, plan_.now() + Duration{1}));
  places_[job].push_back(std::move(place));
}

std::vector<Planner::Place> Planner::LiftPlaces(JobId job) {
  auto own = places_.extract(job);
  if (!own) return {};
  for (const Place& place : own.mapped()) {
    plan_.Remove(job, *place.shape, place.placement);
    lessons_->outlook().Touch(place.placement);
    --placed_[place.shape->partition];
    --placed_of_array_[place.rank.submission];
  }
  lessons_->Clear();
  return std::move(own.mapped());
}

const Planner::Place* Planner::PlaceOf(JobId job) const {
  for (const Places* places : {&places_, &previous_places_}) {
    if (const auto found = places->find(job); found != places->end()) return &found->second.front();
  }
  return nullptr;
}

void Planner::Withdraw(JobId job) {
  if (places_.erase(job) + gangs_examined_.erase(job) > 0) Invalidate();
  previous_places_.erase(job);
}

void Planner::ForgetShape(const Shape* shape) { lessons_->Forget(shape); }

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
