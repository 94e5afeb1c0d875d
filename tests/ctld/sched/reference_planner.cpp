#include "tests/ctld/sched/reference_planner.h"

#include <utility>

#include "ctld/sched/preemption.h"
#include "ctld/sched/selection.h"

namespace sluice::sched {
namespace {

using Usage = std::map<ReservationId, Resources>;

Resources Least(Resources a, const Resources& b) {
  for (size_t i = 0; i < Resources::kDimensions; ++i) a[i] = std::min(a[i], b[i]);
  return a;
}

// What lies idle on the far side of the divide that `reservation` draws through a node.
Resources IdleBeyond(const Ledger& ledger, NodeIndex node, const Reservation& reservation,
                     const Rights& rights, Interval moment, Usage usage) {
  const Reservation* own = ledger.FindReservation(rights.reservation);
  Resources confined;
  if (own != nullptr && !own->flexible && own->Overlaps(moment) && node < ledger.node_count() &&
      own->parts.contains(node)) {
    confined = own->parts.at(node).amount;
  }
  const Resources& part = reservation.parts.at(node).amount;
  const Resources inside = std::exchange(usage[reservation.id], {});
  Resources outside;
  for (const auto& [id, amount] : usage) outside += amount;

  Resources idle;
  for (size_t i = 0; i < Resources::kDimensions; ++i) {
    if (own == &reservation && confined[i] > 0) {
      idle[i] = std::max<int64_t>(ledger.TypeOf(node).Capacity()[i] - part[i] - outside[i], 0);
    } else if (own != &reservation && confined[i] == 0) {
      idle[i] = std::max<int64_t>(part[i] - inside[i], 0);
    }
  }
  return idle;
}

}  // namespace

std::vector<Claim> ReferencePlanner::Claims(NodeIndex node) const {
  std::vector<Claim> claims;
  for (const auto& [rank, shape, placement] : places_) {
    for (const Grant& grant : placement.grants) {
      if (grant.node == node)
        claims.push_back({rank.job, shape->rights, grant.taken, placement.window});
    }
    for (const LicenseNeed& need : shape->layout.licenses) {
      if (need.pool != node) continue;
      claims.push_back({rank.job,
                        {shape->rights.reservation},
                        Resources::Licenses(need.count),
                        placement.window});
    }
  }
  return claims;
}

std::set<Time> ReferencePlanner::Changes(NodeIndex node) const {
  std::set<Time> times{cluster_.now + Duration{1}};
  for (const Hold& hold : ledger_.node(node).holds) times.insert(hold.end);
  for (const Claim& claim : Claims(node)) times.insert({claim.window.begin, claim.window.end});
  for (const Reservation& reservation : ledger_.reservations()) {
    for (const Interval window : reservation.windows) times.insert({window.begin, window.end});
  }
  std::erase_if(times, [&](Time time) { return time <= cluster_.now || time == kNever; });
  return times;
}

Resources ReferencePlanner::FreeAt(NodeIndex node, Time time, const Rights& rights,
                                   Reach reach) const {
  const Resources capacity = ledger_.TypeOf(node).Capacity();
  Resources free = capacity;
  Usage usage;
  const auto take = [&](const Rights& theirs, const Resources& amount) {
    if (amount == Resources{}) return;
    free -= Clash(theirs, rights) ? capacity : amount;
    usage[theirs.reservation] += amount;
  };
  for (const Hold& hold : ledger_.node(node).holds) {
    if (time >= hold.end && time > cluster_.now) continue;
    Resources kept = hold.taken;
    take(hold.tenant.rights, kept -= Gain(hold, rights, reach));
  }
  for (const Claim& claim : Claims(node)) {
    if (claim.window.Contains(time)) take(claim.rights, claim.taken);
  }
  for (const Reservation& reservation : ledger_.reservations()) {
    const Interval moment{time, time + Duration{1}};
    if (!reservation.Overlaps(moment)) continue;
    if (reservation.nodes.Contains(node) && Bars(ledger_, reservation, rights)) free -= capacity;
    if (reservation.parts.contains(node)) {
      free -= IdleBeyond(ledger_, node, reservation, rights, moment, usage);
    }
  }
  return free;
}

Resources ReferencePlanner::FreeThroughout(NodeIndex node, Interval window, const Rights& rights,
                                           Reach reach) const {
  Resources free = FreeAt(node, window.begin, rights, reach);
  for (const Time time : Changes(node)) {
    if (window.Contains(time)) free = Least(free, FreeAt(node, time, rights, reach));
  }
  return free;
}

bool ReferencePlanner::LicensesFree(const Shape& shape, Interval window) const {
  return std::ranges::all_of(shape.layout.licenses, [&](const LicenseNeed& need) {
    return FreeThroughout(need.pool, window, {shape.rights.reservation}, Reach::kYielding)
        .Covers(Resources::Licenses(need.count));
  });
}

std::optional<Placement> ReferencePlanner::FitNow(const Request& request) const {
  const Shape& shape = *request.shape;
  const Interval window{cluster_.now, cluster_.now + request.length};
  if (!LicensesFree(shape, window)) return std::nullopt;
  const Demand demand(request, ledger_.types());
  const auto free = [&](NodeIndex node) {
    Resources live = ledger_.node(node).free;
    const int64_t parts = kPartsPerCpu / shape.layout.jobs_per_cpu;
    live[Resources::kCpuParts] = ledger_.CpusWithRoom(node, parts) * parts;
    return Least(live, FreeThroughout(node, window, shape.rights, Reach::kYielding));
  };
  std::vector<Offer> offers;
  for (const NodeIndex index : (unclosed_ & shape.eligible & ledger_.usable())) {
    const Ledger::Node& node = ledger_.node(index);
    const std::optional<Room> room = demand.RoomIn(node.type, free(index));
    const bool job_is_due = std::ranges::any_of(Claims(index), [&](const Claim& claim) {
      return claim.window.begin <= cluster_.now + Duration{1};
    });
    if (!room || (job_is_due && shape.layout.jobs_per_cpu > 1)) continue;
    Time gap_end = kNever;
    for (const Time time : Changes(index)) {
      if (!FreeAt(index, time, shape.rights, Reach::kYielding).Covers(*demand.Floor(node.type))) {
        gap_end = std::min(gap_end, time);
      }
    }
    const Reservation* own = ledger_.FindReservation(shape.rights.reservation);
    const bool beyond =
        own != nullptr && !own->nodes.Contains(index) && !own->parts.contains(index);
    offers.push_back(
        {index, *room, node.weight + (beyond ? 1000 : 0),
         shape.layout.least_loaded ? -node.free[Resources::kCpuParts] : ToUnix(gap_end)});
  }
  return Select(ledger_, shape, demand, offers, window, free);
}

std::optional<Placement> ReferencePlanner::FitAt(const Request& request, Time start) const {
  const Shape& shape = *request.shape;
  const Interval window{start, start + request.length};
  const Reservation* own = ledger_.FindReservation(shape.rights.reservation);
  if (own != nullptr && !own->flexible && !own->Overlaps({start, start + Duration{1}})) {
    return std::nullopt;
  }
  if (!LicensesFree(shape, window)) return std::nullopt;
  const Demand demand(request, ledger_.types());
  const auto free = [&](NodeIndex node) {
    return FreeThroughout(node, window, shape.rights, Reach::kPreemptible);
  };
  std::vector<Offer> offers;
  for (const NodeIndex index : (shape.eligible & ledger_.usable())) {
    const Ledger::Node& node = ledger_.node(index);
    const std::optional<Room> room = demand.RoomIn(node.type, free(index));
    if (!room) continue;
    Time freed = cluster_.now;
    for (const Time time : Changes(index)) {
      if (time <= start && !FreeAt(index, time - Duration{1}, shape.rights, Reach::kPreemptible)
                                .Covers(*demand.Floor(node.type))) {
        freed = time;
      }
    }
    offers.push_back({index, *room, node.weight, -ToUnix(freed)});
  }
  return Select(ledger_, shape, demand, offers, window, free);
}

std::optional<Placement> ReferencePlanner::FitEarliest(const Request& request) const {
  std::set<Time> starts;
  for (NodeIndex node = 0; node < ledger_.size(); ++node) starts.merge(Changes(node));
  for (const Time start : starts) {
    if (std::optional<Placement> placement = FitAt(request, start)) return placement;
  }
  return std::nullopt;
}

void ReferencePlanner::Schedule() {
  do {
    Pass();
  } while (std::exchange(again_, false));
}

void ReferencePlanner::Pass() {
  places_.clear();
  blocked_.clear();
  unclosed_ = cluster_.Nodes({});
  Queue& queue = cluster_.planner.queue();
  queue.Reorder();
  const Policy& policy = cluster_.site.policy;
  std::vector<Entry*> rest;
  for (size_t i = 0; i < queue.size(); ++i) {
    if (policy.backfill && policy.shortest_first && PlanIsFull(queue[i].request.shape->partition)) {
      rest.push_back(&queue[i]);
    } else {
      Examine(queue[i]);
    }
  }
  std::ranges::stable_sort(rest, {}, [](const Entry* entry) { return entry->request.length; });
  for (Entry* entry : rest) Examine(*entry);
}

void ReferencePlanner::Examine(Entry& entry) {
  if (entry.gone) return;
  const auto is_own = [&](const Planner::Place& place) { return place.rank.job == entry.rank.job; };
  std::vector<Planner::Place> former;
  std::ranges::copy_if(places_, std::back_inserter(former), is_own);
  std::erase_if(places_, is_own);

  const size_t starts_before = cluster_.journal.size();
  for (Rank rank = entry.rank; Entry* way = cluster_.planner.queue().Find(rank);
       ++rank.alternative) {
    StartCopies(*way);
  }
  again_ |= !former.empty() && cluster_.journal.size() > starts_before;
  if (entry.gone) return;

  bool placed = false;
  if (!entry.opportunistic) {
    const Shape& shape = *entry.request.shape;
    const Time now = cluster_.now;
    entry.wait = LicensesFree(shape, {now, now + entry.min_length})
                     ? Obstacle(ledger_, {&shape, entry.request.memory, entry.min_length}, now)
                     : Wait::kLicenses;
    const Time to_beat = former.empty() ? kNever : former.front().placement.window.begin;
    placed = to_beat > now && (Preempt(entry) || Reserve(entry, to_beat));
    if (entry.wait == Wait::kResources) {
      if (!blocked_.insert(shape.partition).second) entry.wait = Wait::kPriority;
      if (!cluster_.site.policy.backfill) {
        unclosed_ -= cluster_.Nodes(cluster_.site.partitions[shape.partition].nodes);
      }
    }
  }
  if (!placed) places_.insert(places_.end(), former.begin(), former.end());
}

void ReferencePlanner::StartCopies(Entry& entry) {
  for (Request request = entry.request; !entry.gone && request.length >= entry.min_length;) {
    if (const std::optional<Placement> placement = FitNow(request)) {
      cluster_.Start(entry, *placement, blocked_.contains(request.shape->partition));
    } else {
      request.length -= Minutes{1};
    }
  }
}

bool ReferencePlanner::Preempt(const Entry& entry) {
  uint32_t copies = 0;
  for (; copies < std::min(entry.copies, kMaxPlacesPerArray); ++copies) {
    Plan plan(ledger_);
    plan.set_now(cluster_.now);
    for (const auto& [rank, shape, placement] : places_) plan.Add(rank.job, *shape, placement);
    Request request = entry.request;
    std::optional<Preemption> preemption = PlanPreemption(plan, request, unclosed_);
    request.length = entry.min_length;
    if (!preemption) preemption = PlanPreemption(plan, request, unclosed_);
    if (!preemption) break;
    places_.push_back({entry.rank, request.shape, preemption->placement});
    for (const JobId victim : preemption->victims) cluster_.Preempt(victim, entry.rank.job);
    again_ |= !preemption->victims.empty();
  }
  return copies > 0;
}

bool ReferencePlanner::Reserve(const Entry& entry, Time to_beat) {
  if (!cluster_.site.policy.backfill) return false;
  uint32_t copies = 0;
  for (; copies < std::min(entry.copies, kMaxPlacesPerArray); ++copies) {
    if (PlanIsFull(entry.request.shape->partition)) break;
    const std::optional<Placement> placement = FitEarliest(entry.request);
    if (!placement || (copies == 0 && placement->window.begin >= to_beat)) break;
    places_.push_back({entry.rank, entry.request.shape, *placement});
  }
  return copies > 0;
}

bool ReferencePlanner::PlanIsFull(uint32_t partition) const {
  return std::ranges::count(places_, partition, [](const Planner::Place& place) {
           return place.shape->partition;
         }) >= cluster_.site.policy.reserve_depth;
}

}  // namespace sluice::sched
