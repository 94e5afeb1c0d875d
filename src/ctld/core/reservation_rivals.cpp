#include "ctld/core/reservation_rivals.h"

namespace sluice::core {
namespace {

bool Shares(const Reservation& reservation) {
  return reservation.Has(v1::RESERVATION_MAINT) || reservation.Has(v1::RESERVATION_OVERLAP);
}

}  // namespace

Rivals::Rivals(const State& state, const Reservation* before, const Reservation& reservation)
    : state_(state),
      before_(before),
      reservation_(reservation),
      reserved_(state.inventory.NoNodes()) {
  for (const Reservation& other : state.reservations) {
    if (other.id() == reservation.id() || !OverlapInTime(reservation, other)) continue;
    reserved_ |= other.nodes;
    // Nodes that an operator names may be in a reservation that shares; others are not picked
    // there.
    const bool named = reservation.Has(v1::RESERVATION_SPEC_NODES);
    if (!Shares(reservation) && !(named && Shares(other))) exclusive_.push_back(&other);
  }
}

std::vector<const sched::Hold*> Rivals::JobsOn(NodeIndex node) const {
  std::vector<const sched::Hold*> holds;
  if (reservation_.Has(v1::RESERVATION_IGNORE_JOBS)) return holds;
  const bool had =
      before_ != nullptr && (before_->nodes.Contains(node) || before_->claim.parts.contains(node));
  for (const sched::Hold& hold : state_.ledger->node(node).holds) {
    if (hold.end <= reservation_.window().begin || hold.state == sched::Hold::State::kLeaving ||
        hold.tenant.rights.reservation == reservation_.id() ||
        (had && hold.end > before_->window().begin)) {
      continue;
    }
    holds.push_back(&hold);
  }
  return holds;
}

bool Rivals::IsFree(NodeIndex node) const {
  return std::ranges::none_of(
             exclusive_, [&](const Reservation* other) { return other->nodes.Contains(node); }) &&
         JobsOn(node).empty();
}

sched::Reservation::Part Rivals::FreePart(NodeIndex node) const {
  const sched::NodeType& type = state_.ledger->TypeOf(node);
  sched::Reservation::Part free{type.Capacity()};
  for (uint32_t cpu = 0; cpu < type.cpus; ++cpu) free.cpus.Add(cpu);
  for (const Reservation* other : exclusive_) {
    if (other->claim.nodes.Contains(node)) return {};
    if (const auto part = other->claim.parts.find(node); part != other->claim.parts.end()) {
      free.amount -= part->second.amount;
      free.cpus.Remove(part->second.cpus);
    }
  }
  for (const sched::Hold* hold : JobsOn(node)) {
    // What it has within another reservation has been taken off with that.
    if (std::ranges::count(exclusive_, hold->tenant.rights.reservation, &Reservation::id) == 0)
      free.amount -= hold->taken;
    free.cpus.Remove(hold->assignment.cpus);
  }
  free.amount[sched::Resources::kCpuParts] = std::ssize(free.cpus) * sched::kPartsPerCpu;
  return free;
}

Refusal Rivals::Explain(Refusal refusal, const NodeSet& nodes) const {
  for (const Reservation* other : exclusive_) {
    if (const NodeSet both = other->nodes & nodes; !both.empty()) {
      refusal = std::move(refusal).Hint(
          "reservation {} has {} at that time; Flags=OVERLAP would share with it", other->name(),
          state_.inventory.Fold(both));
    }
  }
  NodeSet busy = state_.inventory.NoNodes();
  for (const NodeIndex node : nodes) busy.Set(node, !JobsOn(node).empty());
  if (busy.empty()) return refusal;
  return std::move(refusal).Hint(
      "jobs may still run on {} at that time; with Flags=IGNORE_JOBS they would be left to finish",
      state_.inventory.Fold(busy));
}

}  // namespace sluice::core
