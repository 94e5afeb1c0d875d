#include "ctld/sched/search.h"

#include "ctld/sched/selection.h"

namespace sluice::sched {
namespace {

// Gathers offers by weight. Unless `compare_all`, it stops as soon as the job fits, so that the
// cost follows the size of the job and not that of the cluster.
template <typename MakeOffer, typename Free>
std::optional<Placement> Scan(const Ledger& ledger, const Shape& shape, const Demand& demand,
                              const NodeSet& nodes, Interval window, bool compare_all,
                              MakeOffer make_offer, Free free) {
  const bool by_switch = !ledger.switches().empty() && demand.max_nodes() > 1;
  compare_all |= shape.layout.grow || shape.layout.contiguous || by_switch;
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
      if (auto placement = Select(ledger, shape, demand, offers, window, free)) return placement;
      next_try = offers.size() * 2;
    }
  }
  return tally.Enough() ? Select(ledger, shape, demand, offers, window, free) : std::nullopt;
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

// What the nodes offer to a job that would start now.
class Openings {
 public:
  Openings(Plan& plan, const Request& request)
      : plan_(plan),
        ledger_(plan.ledger()),
        shape_(*request.shape),
        demand_(request, ledger_.types()),
        window_{plan.now(), plan.now() + request.length},
        own_(ledger_.FindReservation(shape_.rights.reservation)) {}

  const Demand& demand() const { return demand_; }
  Interval window() const { return window_; }

  // The nodes that are worth an offer; nothing if it is plain that they will not do.
  std::optional<NodeSet> Sieve(const NodeSet& nodes) {
    NodeSet open = nodes & shape_.eligible;
    open &= ledger_.usable();
    open &= ledger_.open();
    const size_t count = open.size();
    if (count < demand_.min_nodes()) return std::nullopt;
    plan_.Spend(count / 4);
    // Without a future the first nodes that fit are taken, and the rest need no look.
    if (!plan_.HasFuture()) return open;

    int64_t cpu_parts = INT64_MAX;
    Mebibytes memory = INT64_MAX;
    for (uint32_t type = 0; type < ledger_.types().size(); ++type) {
      if (const Resources* floor = demand_.Floor(type)) {
        cpu_parts = std::min(cpu_parts, (*floor)[Resources::kCpuParts]);
        memory = std::min(memory, (*floor)[Resources::kMemory]);
      }
    }
    if (memory == 0) memory = INT64_MIN;
    // Free of branches, since which nodes pass cannot be predicted.
    std::vector<NodeIndex> passed(count + 1);
    size_t size = 0;
    for (const NodeIndex node : open) {
      const Resources& free = ledger_.node(node).free;
      passed[size] = node;
      size += size_t{free[Resources::kCpuParts] >= cpu_parts} &
              size_t{free[Resources::kMemory] >= memory};
    }
    if (size < demand_.min_nodes()) return std::nullopt;
    NodeSet roomy(ledger_.node_count());
    for (size_t i = 0; i < size; ++i) roomy.Add(passed[i]);
    return roomy;
  }

  Resources Free(NodeIndex index) {
    return LimitToLive(View(index).FreeThroughout(window_), ledger_, index, shape_.layout);
  }

  std::optional<Offer> OfferOf(NodeIndex index) {
    const Ledger::Node& node = ledger_.node(index);
    const Resources* floor = demand_.Floor(node.type);
    if (floor == nullptr || !node.free.Covers(*floor) || IsDraining(index)) return std::nullopt;
    const Time until = View(index).FitsUntil(*floor, window_.begin);
    if (until < window_.end) return std::nullopt;
    const std::optional<Room> room = demand_.RoomIn(node.type, Free(index));
    if (!room) return std::nullopt;
    // A job that may reach beyond its reservation takes the reserved nodes first.
    const bool beyond =
        own_ != nullptr && !own_->nodes.Contains(index) && !own_->parts.contains(index);
    return Offer{index, *room, node.weight + (beyond ? int64_t{kUnlimited} : 0),
                 shape_.layout.least_loaded ? -node.free[Resources::kCpuParts] : ToUnix(until)};
  }

 private:
  // Jobs that share CPUs can leave enough parts for a planned job and yet no CPU that suits it. If
  // more of them kept coming, it would wait for ever.
  bool IsDraining(NodeIndex index) const {
    return shape_.layout.jobs_per_cpu > 1 &&
           std::ranges::any_of(plan_.claims(index), [&](const Claim& claim) {
             return claim.window.begin <= window_.begin + Duration{1};
           });
  }

  const Timeline& View(NodeIndex index) {
    return plan_.View(index, shape_.rights, Reach::kYielding);
  }

  Plan& plan_;
  const Ledger& ledger_;
  const Shape& shape_;
  const Demand demand_;
  const Interval window_;
  const Reservation* own_;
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
  return EarliestLicenses(plan, request, plan.now(), plan.now()) == plan.now();
}

Time EarliestLicenses(Plan& plan, const Request& request, Time from, Time latest) {
  const Rights rights{.reservation = request.shape->rights.reservation};
  for (Time start = from;;) {
    const Time before = start;
    for (const LicenseNeed& need : request.shape->layout.licenses) {
      start = plan.View(need.pool, rights, Reach::kYielding)
                  .EarliestFit(Resources::Licenses(need.count), request.length, start, latest);
      if (start == kNever) return kNever;
    }
    if (start == before) return start;
  }
}

std::optional<Placement> FitNow(Plan& plan, const Request& request, const NodeSet& nodes) {
  Openings openings(plan, request);
  const std::optional<NodeSet> open = openings.Sieve(nodes);
  if (!open || !LicensesFree(plan, request)) return std::nullopt;
  const Shape& shape = *request.shape;
  return Scan(
      plan.ledger(), shape, openings.demand(), *open, openings.window(),
      plan.HasFuture() || shape.layout.least_loaded,
      [&](NodeIndex node) { return openings.OfferOf(node); },
      [&](NodeIndex node) { return openings.Free(node); });
}

bool MightFitNow(Plan& plan, const Request& request, const NodeSet& nodes) {
  Openings openings(plan, request);
  const std::optional<NodeSet> open = openings.Sieve(nodes);
  if (!open || !LicensesFree(plan, request)) return false;
  Tally tally(openings.demand());
  for (const NodeIndex node : *open) {
    const std::optional<Offer> offer = openings.OfferOf(node);
    if (!offer) continue;
    tally.Add(offer->room);
    if (tally.Enough()) return true;
  }
  return false;
}

}  // namespace sluice::sched
