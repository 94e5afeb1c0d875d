#include "ctld/sched/search.h"

#include "ctld/sched/selection.h"

namespace sluice::sched {
namespace {

// `free(node)` says again what an offer was made from; offers are kept small for sorting.
template <typename Free>
std::optional<Placement> Place(const Ledger& ledger, const Shape& shape, const Demand& demand,
                               std::vector<Offer>& offers, Interval window, Free free) {
  const std::vector<Offer> chosen = Select(ledger, shape, demand, offers);
  if (chosen.empty()) return std::nullopt;
  Placement placement{.window = window};
  placement.grants.reserve(chosen.size());
  for (const Offer& offer : chosen) {
    std::optional<Grant> grant =
        demand.GrantFor(ledger.node(offer.node).type, offer.room, free(offer.node));
    if (!grant) return std::nullopt;
    grant->node = offer.node;
    placement.grants.push_back(*grant);
  }
  return placement;
}

// Gathers offers by weight. Unless `compare_all`, it stops as soon as the job fits, so that the
// cost follows the size of the job and not that of the cluster.
template <typename MakeOffer, typename Free>
std::optional<Placement> Scan(const Ledger& ledger, const Shape& shape, const Demand& demand,
                              const NodeSet& nodes, Interval window, bool compare_all,
                              MakeOffer make_offer, Free free) {
  const bool by_switch = !ledger.switches().empty() && demand.max_nodes() > 1;
  compare_all |= shape.layout.grow || by_switch;
  std::vector<Offer> offers;
  Tally tally(demand);
  size_t next_try = 0;
  for (const auto& [weight, of_weight] : ledger.by_weight()) {
    for (const NodeIndex node : nodes& of_weight) {
      const std::optional<Offer> offer = make_offer(node);
      if (!offer) continue;
      offers.push_back(*offer);
      tally.Add(offer->room);
      if (compare_all || offers.size() < next_try || !tally.Enough()) continue;
      if (auto placement = Place(ledger, shape, demand, offers, window, free)) return placement;
      next_try = offers.size() * 2;
    }
  }
  return tally.Enough() ? Place(ledger, shape, demand, offers, window, free) : std::nullopt;
}

// The plan counts parts of CPUs. Where jobs share CPUs, the parts that are left may be spread over
// too few of them.
Resources LimitToLive(Resources free, const Ledger& ledger, NodeIndex index, const Layout& layout) {
  const Ledger::Node& node = ledger.node(index);
  for (size_t i = 0; i < Resources::kDimensions; ++i) free[i] = std::min(free[i], node.free[i]);
  if (node.sharing_holds > 0 || layout.jobs_per_cpu > 1) {
    const int64_t parts = kPartsPerCpu / layout.jobs_per_cpu;
    int64_t& cpu_parts = free[Resources::kCpuParts];
    cpu_parts = std::min(cpu_parts, ledger.CpusWithRoom(index, parts) * parts);
  }
  return free;
}

const Timeline& PoolView(Plan& plan, const Shape& shape, const LicenseNeed& need) {
  return plan.View(need.pool, {.reservation = shape.rights.reservation}, Reach::kYielding);
}

// The first moment from `from` on at which all the job's licenses are free together.
Time EarliestLicenses(Plan& plan, const Request& request, Time from) {
  for (Time start = from;;) {
    const Time before = start;
    for (const LicenseNeed& need : request.shape->layout.licenses) {
      start = PoolView(plan, *request.shape, need)
                  .EarliestFit(Resources::Licenses(need.count), request.length, start);
      if (start == kNever) return kNever;
    }
    if (start == before) return start;
  }
}

// Moves a start time forward through the moments at which some node gains room. Rooms that shrink
// on the way are noticed only when the job seems to fit, since until then that cannot matter.
class Sweep {
 public:
  Sweep(Plan& plan, const Request& request)
      : plan_(plan), request_(request), demand_(request, plan.ledger().types()), tally_(demand_) {}

  std::optional<Placement> Run(Time from) {
    Begin(from);
    while (!gains_.empty()) {
      const Time start = EarliestLicenses(plan_, request_, gains_.front().time);
      if (start == kNever) break;
      for (bool rechecked = false; HasGain(start) || !rechecked;) {
        while (HasGain(start)) Update(PopGain(), start);
        if (!tally_.Enough()) break;
        for (const uint32_t candidate : offering_) {
          if (candidates_[candidate].updated != start) Update(candidate, start);
        }
        rechecked = true;
      }
      if (!tally_.Enough()) continue;
      if (std::optional<Placement> placement = PlaceAt(start)) return placement;
    }
    return std::nullopt;
  }

 private:
  struct Candidate {
    NodeIndex node;
    bool awaits_gain = true;
    bool listed = false;
    Time updated = kAlways;
    std::optional<Room> room;
  };
  struct Gain {
    Time time;
    uint32_t candidate;
    bool operator<(const Gain& other) const { return time > other.time; }
  };

  const Timeline& View(NodeIndex node) {
    return plan_.View(node, request_.shape->rights, Reach::kPreemptible);
  }
  uint32_t TypeOf(NodeIndex node) const { return plan_.ledger().node(node).type; }

  void Begin(Time from) {
    // A job on one node needs no node that frees up later than the best so far.
    const bool single = demand_.max_nodes() == 1 && request_.shape->quotas.empty() &&
                        demand_.layout().gres.empty() && demand_.layout().licenses.empty();
    Time latest = kNever;
    for (const NodeIndex node : request_.shape->eligible& plan_.ledger().usable()) {
      const Resources* floor = demand_.Floor(TypeOf(node));
      if (floor == nullptr) continue;
      const Time time = View(node).EarliestFit(*floor, request_.length, from, latest);
      if (time == kNever) continue;
      if (single) latest = time;
      gains_.push_back({time, static_cast<uint32_t>(candidates_.size())});
      candidates_.push_back({node});
    }
    std::make_heap(gains_.begin(), gains_.end());
  }

  bool HasGain(Time by) const { return !gains_.empty() && gains_.front().time <= by; }

  uint32_t PopGain() {
    std::pop_heap(gains_.begin(), gains_.end());
    const uint32_t candidate = gains_.back().candidate;
    gains_.pop_back();
    candidates_[candidate].awaits_gain = false;
    return candidate;
  }

  void Update(uint32_t index, Time start) {
    Candidate& candidate = candidates_[index];
    const Timeline& view = View(candidate.node);
    const uint32_t type = TypeOf(candidate.node);
    if (candidate.room) tally_.Remove(*candidate.room);
    candidate.room = demand_.RoomIn(type, view.FreeThroughout({start, start + request_.length}));
    candidate.updated = start;
    if (candidate.room) {
      tally_.Add(*candidate.room);
      if (!std::exchange(candidate.listed, true)) offering_.push_back(index);
    }
    if (candidate.awaits_gain || candidate.room == demand_.most()) return;
    Time next = view.NextChange(start);
    if (next != kNever) next = view.EarliestFit(*demand_.Floor(type), request_.length, next);
    if (next == kNever) return;
    candidate.awaits_gain = true;
    gains_.push_back({next, index});
    std::push_heap(gains_.begin(), gains_.end());
  }

  std::optional<Placement> PlaceAt(Time start) {
    std::vector<Offer> offers;
    offers.reserve(offering_.size());
    for (const uint32_t index : offering_) {
      const Candidate& candidate = candidates_[index];
      if (!candidate.room) continue;
      const NodeIndex node = candidate.node;
      const Time since = View(node).FitsSince(*demand_.Floor(TypeOf(node)), start);
      offers.push_back({node, *candidate.room, plan_.ledger().node(node).weight,
                        -ToUnix(std::max(since, plan_.now()))});
    }
    const Interval window{start, start + request_.length};
    return Place(plan_.ledger(), *request_.shape, demand_, offers, window,
                 [&](NodeIndex node) { return View(node).FreeThroughout(window); });
  }

  Plan& plan_;
  const Request& request_;
  const Demand demand_;
  Tally tally_;
  std::vector<Candidate> candidates_;
  std::vector<uint32_t> offering_;
  std::vector<Gain> gains_;  // A heap, earliest first.
};

}  // namespace

std::optional<Placement> FitEmpty(const Ledger& ledger, const Request& request,
                                  const NodeSet& nodes) {
  const Demand demand(request, ledger.types());
  std::vector<std::optional<Room>> rooms;
  for (uint32_t type = 0; type < ledger.types().size(); ++type) {
    rooms.push_back(demand.RoomIn(type, ledger.types()[type].Capacity()));
  }
  const auto make_offer = [&](NodeIndex index) -> std::optional<Offer> {
    const Ledger::Node& node = ledger.node(index);
    if (!rooms[node.type]) return std::nullopt;
    return Offer{index, *rooms[node.type], node.weight};
  };
  return Scan(ledger, *request.shape, demand, nodes & request.shape->eligible, {}, false,
              make_offer, [&](NodeIndex node) { return ledger.TypeOf(node).Capacity(); });
}

bool LicensesFree(Plan& plan, const Request& request) {
  return EarliestLicenses(plan, request, plan.now()) == plan.now();
}

std::optional<Placement> FitNow(Plan& plan, const Request& request, const NodeSet& nodes) {
  const Ledger& ledger = plan.ledger();
  const Shape& shape = *request.shape;
  NodeSet open = nodes & shape.eligible;
  open &= ledger.usable();
  open &= ledger.open();
  if (open.size() < shape.layout.min_nodes || !LicensesFree(plan, request)) return std::nullopt;

  const Demand demand(request, ledger.types());
  const Interval window{plan.now(), plan.now() + request.length};
  const Reservation* own = ledger.FindReservation(shape.rights.reservation);
  const auto free = [&](NodeIndex node) {
    const Resources planned =
        plan.View(node, shape.rights, Reach::kYielding).FreeThroughout(window);
    return LimitToLive(planned, ledger, node, shape.layout);
  };
  const auto make_offer = [&](NodeIndex index) -> std::optional<Offer> {
    const Ledger::Node& node = ledger.node(index);
    const Resources* floor = demand.Floor(node.type);
    if (floor == nullptr || !node.free.Covers(*floor)) return std::nullopt;
    const Time until =
        plan.View(index, shape.rights, Reach::kYielding).FitsUntil(*floor, plan.now());
    if (until < window.end) return std::nullopt;
    const std::optional<Room> room = demand.RoomIn(node.type, free(index));
    if (!room) return std::nullopt;
    // A job that may reach beyond its reservation takes the reserved nodes first.
    const bool beyond =
        own != nullptr && !own->nodes.Contains(index) && !own->parts.contains(index);
    return Offer{index, *room, node.weight + (beyond ? int64_t{kUnlimited} : 0),
                 shape.layout.least_loaded ? -node.free[Resources::kCpuParts] : ToUnix(until)};
  };
  return Scan(ledger, shape, demand, open, window, plan.HasFuture() || shape.layout.least_loaded,
              make_offer, free);
}

std::optional<Placement> FitByPreempting(Plan& plan, const Request& request, const NodeSet& nodes,
                                         const NodeCost& cost) {
  if (!LicensesFree(plan, request)) return std::nullopt;
  const Ledger& ledger = plan.ledger();
  const Shape& shape = *request.shape;
  const Demand demand(request, ledger.types());
  const Interval window{plan.now(), plan.now() + request.length};
  const auto free = [&](NodeIndex node) {
    return plan.View(node, shape.rights, Reach::kPreemptible).FreeThroughout(window);
  };
  const auto make_offer = [&](NodeIndex index) -> std::optional<Offer> {
    const Ledger::Node& node = ledger.node(index);
    const std::optional<Room> room = demand.RoomIn(node.type, free(index));
    if (!room) return std::nullopt;
    return Offer{index, *room, cost(index, *demand.Floor(node.type)), node.weight};
  };
  return Scan(ledger, shape, demand, nodes & shape.eligible & ledger.usable(), window, true,
              make_offer, free);
}

std::optional<Placement> FitEarliest(Plan& plan, const Request& request, Time from) {
  return Sweep(plan, request).Run(from);
}

Time FitsUntil(Plan& plan, const Shape& shape, const Placement& placement) {
  Time until = kNever;
  for (const Grant& grant : placement.grants) {
    const Timeline& view = plan.View(grant.node, shape.rights, Reach::kYielding);
    until = std::min(until, view.FitsUntil(grant.taken, plan.now()));
  }
  for (const LicenseNeed& need : shape.layout.licenses) {
    const Timeline& view = PoolView(plan, shape, need);
    until = std::min(until, view.FitsUntil(Resources::Licenses(need.count), plan.now()));
  }
  return until;
}

}  // namespace sluice::sched
