#include "ctld/sched/plan.h"

namespace sluice::sched {
namespace {

// `amount` in just those dimensions that `pattern` uses.
Resources Masked(Resources amount, const Resources& pattern) {
  for (size_t i = 0; i < Resources::kDimensions; ++i) {
    if (pattern[i] == 0) amount[i] = 0;
  }
  return amount;
}

Resources CpusOf(const Hold& hold) { return {{hold.taken[Resources::kCpuParts]}}; }

Resources Kept(const Hold& hold, const Rights& rights, Reach reach) {
  Resources kept = hold.taken;
  return kept -= Gain(hold, rights, reach);
}

// The part of a node that a job is confined to, if there is one.
const Resources* ConfiningPart(const Ledger& ledger, NodeIndex index, const Rights& rights) {
  const Reservation* own = ledger.FindReservation(rights.reservation);
  if (own == nullptr || own->flexible || index >= ledger.node_count()) return nullptr;
  const auto part = own->parts.find(index);
  return part == own->parts.end() ? nullptr : &part->second.amount;
}

}  // namespace

Resources Gain(const Hold& hold, const Rights& rights, Reach reach) {
  const bool outranked = hold.tenant.preemptible != Preemptible::kNo &&
                         hold.tenant.rights.preempt_rank < rights.preempt_rank &&
                         (hold.tenant.rights.preempt_group & rights.preempts) != 0;
  if (outranked && hold.state == Hold::State::kLeaving && reach >= Reach::kLeaving) {
    return hold.taken;
  }
  if (outranked && reach == Reach::kPreemptible) {
    return hold.tenant.preemptible == Preemptible::kByEnding ? hold.taken : CpusOf(hold);
  }
  const bool lends_cpus =
      hold.state == Hold::State::kSuspended || (outranked && hold.state == Hold::State::kYielding);
  return lends_cpus ? CpusOf(hold) : Resources{};
}

bool Bars(const Ledger& ledger, const Reservation& reservation, const Rights& rights) {
  if (reservation.id == rights.reservation) return false;
  const Reservation* own = ledger.FindReservation(rights.reservation);
  // Reservations share nodes only because an operator said so, and then only maintenance wins.
  const bool shared = own != nullptr && !own->flexible;
  return !shared || (reservation.maintenance && !own->maintenance);
}

void Plan::Add(JobId job, const Shape& shape, const Placement& placement) {
  for (const Grant& grant : placement.grants) {
    AddClaim(grant.node, {job, shape.rights, grant.taken, placement.window});
  }
  for (const LicenseNeed& need : shape.layout.licenses) {
    AddClaim(need.pool, {job,
                         {.reservation = shape.rights.reservation},
                         Resources::Licenses(need.count),
                         placement.window});
  }
}

void Plan::AddClaim(NodeIndex index, const Claim& claim) {
  Node& node = nodes_[index];
  if (node.claims.empty()) claimed_.push_back(index);
  node.claims.push_back(claim);
  node.exclusive_claims += claim.rights.exclusive_user ? 1 : 0;
  node.special.version = 0;
  if (node.common.version != 0 && claim.rights.reservation == ReservationId::kNone) {
    node.common.timeline.Take(claim.taken, claim.window);
  } else {
    node.common.version = 0;
  }
}

void Plan::Remove(JobId job, const Shape& shape, const Placement& placement) {
  const auto remove = [&](NodeIndex index) {
    Node& node = nodes_[index];
    std::erase_if(node.claims, [&](const Claim& claim) { return claim.job == job; });
    node.exclusive_claims = std::ranges::count_if(
        node.claims, [](const Claim& claim) { return claim.rights.exclusive_user; });
    node.common.version = node.special.version = 0;
  };
  for (const Grant& grant : placement.grants) remove(grant.node);
  for (const LicenseNeed& need : shape.layout.licenses) remove(need.pool);
}

void Plan::Clear() {
  for (const NodeIndex index : claimed_) {
    Node& node = nodes_[index];
    node.claims.clear();
    node.exclusive_claims = 0;
    node.common.version = node.special.version = 0;
  }
  claimed_.clear();
}

const Timeline& Plan::View(NodeIndex node, const Rights& rights, Reach reach) {
  ++work_;
  const Ledger::Node& live = ledger_.node(node);
  Node& own = nodes_[node];

  // Leaves out the rights that make no difference on this node.
  Rights relevant;
  if (!live.reservations.empty()) relevant.reservation = rights.reservation;
  if ((reach == Reach::kYielding ? live.yielding_holds : live.preemptible_holds) > 0) {
    relevant.preempt_rank = rights.preempt_rank;
    relevant.preempts = rights.preempts;
  }
  const bool by_user = node < ledger_.node_count() &&
                       (rights.exclusive_user || live.exclusive_holds + own.exclusive_claims > 0);
  if (by_user) {
    relevant.user = rights.user;
    relevant.exclusive_user = rights.exclusive_user;
  }

  CachedView* view = &own.common;
  if (by_user || relevant != Rights{}) {
    view = &own.special;
    if (own.special_rights != relevant || own.special_reach != reach) view->version = 0;
    own.special_rights = relevant;
    own.special_reach = reach;
  }
  if (view->version != live.version || now_ >= view->valid_until) {
    kept_.clear();
    for (const Hold& hold : live.holds) kept_.push_back(Kept(hold, relevant, reach));
    Build(node, relevant, view->timeline);
    view->version = live.version;
    view->valid_until = live.holds.empty() ? kNever : Lifetime(live.holds.front()).end;
  }
  return view->timeline;
}

const Timeline& Plan::ViewWithout(NodeIndex node, const Rights& rights,
                                  const std::set<JobId>& victims) {
  kept_.clear();
  for (const Hold& hold : ledger_.node(node).holds) {
    const bool is_victim = victims.contains(hold.tenant.job);
    kept_.push_back(Kept(hold, rights, is_victim ? Reach::kPreemptible : Reach::kLeaving));
  }
  work_ += kept_.size() + 1;
  Build(node, rights, scratch_);
  return scratch_;
}

void Plan::Build(NodeIndex index, const Rights& rights, Timeline& timeline) const {
  const Ledger::Node& live = ledger_.node(index);
  const NodeType& type = ledger_.TypeOf(index);
  const Resources capacity = type.Capacity();
  const auto blocked_by = [&](size_t i) -> const Resources& {
    const bool clashes = Clash(live.holds[i].tenant.rights, rights) && kept_[i] != Resources{};
    return clashes ? capacity : kept_[i];
  };

  Resources free = capacity;
  for (size_t i = 0; i < kept_.size(); ++i) free -= blocked_by(i);
  timeline.Reset(free, type.Dimensions());
  for (size_t i = 0; i < kept_.size(); ++i) {
    timeline.Give(blocked_by(i), {Lifetime(live.holds[i]).end, kNever});
  }
  for (const Claim& claim : nodes_[index].claims) {
    timeline.Take(Clash(claim.rights, rights) ? capacity : claim.taken, claim.window);
  }
  for (const Reservation* reservation : live.reservations) {
    if (!reservation->nodes.Contains(index)) {
      ApplyPart(index, *reservation, rights, timeline);
    } else if (Bars(ledger_, *reservation, rights)) {
      for (const Interval window : reservation->windows) timeline.Take(capacity, window);
    }
  }
}

// A reservation of part of a node divides the dimensions that it names. A job sees the other side
// of the divide as taken, so the jobs that are on that side must not be counted again.
void Plan::ApplyPart(NodeIndex index, const Reservation& reservation, const Rights& rights,
                     Timeline& timeline) const {
  const Resources& part = reservation.parts.at(index).amount;
  const Resources* own = ConfiningPart(ledger_, index, rights);
  const bool inside = reservation.id == rights.reservation;
  if (inside && own == nullptr) return;
  Resources other_side = part;
  if (inside) {
    other_side = Masked(ledger_.TypeOf(index).Capacity(), part);
    other_side -= part;
  }
  // Jobs on the other side that have spilled over the divide still count for the excess.
  Timeline unused;
  unused.Reset(other_side, ledger_.TypeOf(index).Dimensions());
  if (!inside && own != nullptr) {
    // For that long, the part lies beyond the job's own divide and is counted there.
    for (const Interval window : ledger_.FindReservation(rights.reservation)->windows) {
      unused.Take(Masked(part, *own), window);
    }
  }
  const auto count = [&](const Rights& theirs, const Resources& taken, Interval window) {
    if ((theirs.reservation == reservation.id) != inside) unused.Take(Masked(taken, part), window);
  };
  const std::vector<Hold>& holds = ledger_.node(index).holds;
  for (size_t i = 0; i < holds.size(); ++i) {
    count(holds[i].tenant.rights, kept_[i], Lifetime(holds[i]));
  }
  for (const Claim& claim : nodes_[index].claims) count(claim.rights, claim.taken, claim.window);

  for (const Interval window : reservation.windows) {
    for (Time from = window.begin; from < window.end;) {
      const Interval step{from, std::min(unused.NextChange(from), window.end)};
      Resources amount = unused.FreeThroughout(step);
      for (int64_t& value : amount.amounts) value = std::max<int64_t>(value, 0);
      timeline.Take(amount, step);
      from = step.end;
    }
  }
}

}  // namespace sluice::sched
