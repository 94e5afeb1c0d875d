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

}  // namespace

Resources Gain(const Hold& hold, const Rights& rights, Reach reach) {
  const bool outranked = hold.tenant.preemptible != Preemptible::kNo &&
                         hold.tenant.rights.preempt_rank < rights.preempt_rank;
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

const Timeline& Plan::View(NodeIndex index, const Rights& rights, Reach reach) {
  ++work_;
  const Ledger::Node& live = ledger_.node(index);
  Node& node = nodes_[index];

  // Leaves out the rights that make no difference on this node.
  Rights relevant;
  if (!live.reservations.empty()) relevant.reservation = rights.reservation;
  if ((reach == Reach::kYielding ? live.yielding_holds : live.preemptible_holds) > 0) {
    relevant.preempt_rank = rights.preempt_rank;
  }
  const bool by_user = index < ledger_.node_count() &&
                       (rights.exclusive_user || live.exclusive_holds + node.exclusive_claims > 0);
  if (by_user) {
    relevant.user = rights.user;
    relevant.exclusive_user = rights.exclusive_user;
  }

  CachedView* view = &node.common;
  if (by_user || relevant != Rights{}) {
    view = &node.special;
    if (node.special_rights != relevant || node.special_reach != reach) view->version = 0;
    node.special_rights = relevant;
    node.special_reach = reach;
  }
  if (view->version != live.version || now_ >= view->valid_until)
    Build(index, relevant, reach, *view);
  return view->timeline;
}

void Plan::Build(NodeIndex index, const Rights& rights, Reach reach, CachedView& view) const {
  const Ledger::Node& live = ledger_.node(index);
  const NodeType& type = ledger_.TypeOf(index);
  const Resources capacity = type.Capacity();
  const auto blocked_by = [&](const Hold& hold) {
    Resources blocked = hold.taken;
    blocked -= Gain(hold, rights, reach);
    return Clash(hold.tenant.rights, rights) && blocked != Resources{} ? capacity : blocked;
  };

  Timeline& timeline = view.timeline;
  Resources free = capacity;
  for (const Hold& hold : live.holds) free -= blocked_by(hold);
  timeline.Reset(free, type.Dimensions());
  for (const Hold& hold : live.holds) timeline.Give(blocked_by(hold), {Lifetime(hold).end, kNever});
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
  view.version = live.version;
  view.valid_until = live.holds.empty() ? kNever : Lifetime(live.holds.front()).end;
}

// A reservation of part of a node divides the dimensions that it names. A job sees the other side
// of the divide as taken, so the jobs that are on that side must not be counted again.
void Plan::ApplyPart(NodeIndex index, const Reservation& reservation, const Rights& rights,
                     Timeline& timeline) const {
  const Resources& part = reservation.parts.at(index).amount;
  const bool inside = reservation.id == rights.reservation;
  if (inside && (reservation.flexible || index >= ledger_.node_count())) return;
  Resources other_side = part;
  if (inside) {
    other_side = Masked(ledger_.TypeOf(index).Capacity(), part);
    other_side -= part;
  }
  // Jobs on the other side that have spilled over the divide still count for the excess.
  Timeline unused;
  unused.Reset(other_side, Resources::kDimensions);
  const auto count = [&](const Rights& theirs, const Resources& taken, Interval window) {
    if ((theirs.reservation == reservation.id) != inside) unused.Take(Masked(taken, part), window);
  };
  for (const Hold& hold : ledger_.node(index).holds) {
    if (hold.HasCpus()) count(hold.tenant.rights, hold.taken, Lifetime(hold));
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
