#include "ctld/sched/ledger.h"

#include <numeric>
#include <tuple>
#include <utility>

#include "common/base/result.h"
#include "ctld/sched/plan.h"

namespace sluice::sched {
namespace {

int32_t PartsPerCpu(const Hold& hold) {
  const auto cpus = static_cast<int64_t>(hold.assignment.cpus.size());
  return cpus == 0 ? 0 : static_cast<int32_t>(hold.taken[Resources::kCpuParts] / cpus);
}

// A job from before a reconfigure may name CPUs that the node no longer has.
template <typename Visit>
void ForEachCpu(const Hold& hold, size_t cpu_count, Visit visit) {
  for (const IndexSet::Range& range : hold.assignment.cpus.ranges()) {
    for (size_t cpu = range.first; cpu <= range.last && cpu < cpu_count; ++cpu) visit(cpu);
  }
}

JobId JobOf(const Hold& hold) { return hold.tenant.job; }

}  // namespace

Ledger::Ledger(std::span<const NodeType> nodes, std::span<const int64_t> licenses)
    : node_count_(nodes.size()), usable_(node_count_), open_(node_count_), away_(node_count_) {
  std::map<NodeType, uint32_t> known;
  const auto add = [&](const NodeType& type) {
    const auto [entry, is_new] = known.try_emplace(type, types_.size());
    if (is_new) types_.push_back(type);
    nodes_.push_back({.type = entry->second,
                      .free = type.Capacity(),
                      .cpu_load = std::vector<int32_t>(type.cpus)});
  };
  for (const NodeType& type : nodes) {
    open_.Add(nodes_.size());
    add(type);
  }
  for (const int64_t count : licenses) add({.memory = count});
  by_weight_.emplace(1, open_);
}

const Reservation* Ledger::FindReservation(ReservationId id) const {
  const auto found = std::ranges::find(reservations_, id, &Reservation::id);
  return found == reservations_.end() ? nullptr : &*found;
}

void Ledger::SetUsable(NodeIndex index, bool usable) {
  if (usable_.Contains(index) == usable) return;
  usable_.Set(index, usable);
  usable_count_ += usable ? 1 : -1;
}

void Ledger::SetAway(NodeIndex index, bool away) {
  if (away_.Contains(index) == away) return;
  away_.Set(index, away);
  away_count_ += away ? 1 : -1;
}

void Ledger::SetWeight(NodeIndex index, uint32_t weight) {
  const uint32_t old = std::exchange(nodes_[index].weight, weight);
  if (old == weight) return;
  by_weight_[old].Remove(index);
  if (by_weight_[old].empty()) by_weight_.erase(old);
  by_weight_.try_emplace(weight, node_count_).first->second.Add(index);
}

void Ledger::SetSwitches(std::vector<Switch> switches) {
  switches_ = std::move(switches);
  std::ranges::stable_sort(switches_, {}, &Switch::level);
}

void Ledger::SetReservations(std::vector<Reservation> reservations) {
  reservations_ = std::move(reservations);
  for (Node& node : nodes_) {
    node.reservations.clear();
    ++node.version;
  }
  for (const Reservation& reservation : reservations_) {
    for (const NodeIndex index : reservation.nodes)
      nodes_[index].reservations.push_back(&reservation);
    for (const auto& [index, part] : reservation.parts)
      nodes_[index].reservations.push_back(&reservation);
  }
}

uint32_t Ledger::CpusWithRoom(NodeIndex index, int64_t parts) const {
  return std::ranges::count_if(nodes_[index].cpu_load,
                               [&](int32_t load) { return load + parts <= kPartsPerCpu; });
}

// The least loaded CPUs; among those the ones on the job's side of any reservation, and then the
// ones that no suspended job needs back.
IndexSet Ledger::AssignCpus(const Grant& grant, ReservationId reservation) const {
  const Node& node = nodes_[grant.node];
  const auto foreign = [&](uint32_t cpu) {
    ReservationId owner = ReservationId::kNone;
    for (const Reservation* other : node.reservations) {
      const auto part = other->parts.find(grant.node);
      if (part != other->parts.end() && part->second.cpus.Contains(cpu)) owner = other->id;
    }
    return owner != reservation;
  };
  std::vector<bool> lent(node.cpu_load.size());
  for (const Hold& hold : node.holds) {
    if (!hold.HasCpus()) ForEachCpu(hold, lent.size(), [&](size_t cpu) { lent[cpu] = true; });
  }
  std::vector<uint32_t> order(node.cpu_load.size());
  std::iota(order.begin(), order.end(), 0);
  const auto chosen = order.begin() + grant.cpus;
  std::ranges::partial_sort(order, chosen, {}, [&](uint32_t cpu) {
    return std::tuple(node.cpu_load[cpu], foreign(cpu), bool{lent[cpu]}, cpu);
  });
  IndexSet cpus;
  std::for_each(order.begin(), chosen, [&](uint32_t cpu) { cpus.Add(cpu); });
  return cpus;
}

Assignment Ledger::Assign(const Grant& grant, ReservationId reservation) const {
  Assignment assignment{.cpus = AssignCpus(grant, reservation)};
  const std::vector<GresSlot>& slots = TypeOf(grant.node).gres;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (!slots[slot].has_devices || grant.gres[slot] == 0) continue;
    const auto in_use = [&](uint32_t device) {
      return std::ranges::any_of(nodes_[grant.node].holds, [&](const Hold& hold) {
        const auto held = hold.assignment.devices.find(slot);
        return held != hold.assignment.devices.end() && held->second.Contains(device);
      });
    };
    int64_t missing = grant.gres[slot];
    for (uint32_t device = 0; device < slots[slot].count && missing > 0; ++device) {
      if (slots[slot].consumable && in_use(device)) continue;
      assignment.devices[slot].Add(device);
      --missing;
    }
    INVARIANT(missing == 0);
  }
  return assignment;
}

void Ledger::Count(NodeIndex index, const Hold& hold, int sign) {
  Node& node = nodes_[index];
  Resources taken = hold.taken;
  const int32_t parts = PartsPerCpu(hold);
  if (hold.HasCpus()) {
    ForEachCpu(hold, node.cpu_load.size(), [&](size_t cpu) { node.cpu_load[cpu] += sign * parts; });
  } else {
    taken[Resources::kCpuParts] = 0;
  }
  if (sign > 0) {
    node.free -= taken;
  } else {
    node.free += taken;
  }
  const int preemptible = hold.tenant.preemptible != Preemptible::kNo ? sign : 0;
  preemptible_holds_ += preemptible;
  node.preemptible_holds += preemptible;
  node.exclusive_holds += hold.tenant.rights.exclusive_user ? sign : 0;
  node.yielding_holds += hold.state == Hold::State::kYielding ? sign : 0;
  node.sharing_holds += parts > 0 && parts < kPartsPerCpu ? sign : 0;
  ++node.version;
  if (index < node_count_) open_.Set(index, node.free[Resources::kCpuParts] > 0);
}

void Ledger::Add(NodeIndex index, Hold hold) {
  Count(index, hold, 1);
  std::vector<Hold>& holds = nodes_[index].holds;
  const auto place = std::ranges::upper_bound(holds, hold.end, {}, &Hold::end);
  holds.insert(place, std::move(hold));
}

Hold Ledger::Remove(NodeIndex index, JobId job) {
  std::vector<Hold>& holds = nodes_[index].holds;
  const auto found = std::ranges::find(holds, job, JobOf);
  INVARIANT(found != holds.end());
  Hold hold = std::move(*found);
  holds.erase(found);
  Count(index, hold, -1);
  return hold;
}

const Hold* Ledger::Find(NodeIndex index, JobId job) const {
  const std::vector<Hold>& holds = nodes_[index].holds;
  const auto found = std::ranges::find(holds, job, JobOf);
  return found == holds.end() ? nullptr : &*found;
}

bool Ledger::CanResume(NodeIndex index, JobId job) const {
  const Hold* hold = Find(index, job);
  if (hold == nullptr) return true;
  const std::vector<int32_t>& load = nodes_[index].cpu_load;
  const int32_t parts = PartsPerCpu(*hold);
  // It may have been suspended because one of two users wants the node alone.
  bool free = std::ranges::none_of(nodes_[index].holds, [&](const Hold& other) {
    const Rights& own = hold->tenant.rights;
    const bool goes_first = other.HasCpus() || other.tenant.rights.preempt_rank > own.preempt_rank;
    return goes_first && Clash(other.tenant.rights, own);
  });
  ForEachCpu(*hold, load.size(), [&](size_t cpu) { free &= load[cpu] + parts <= kPartsPerCpu; });
  return free;
}

}  // namespace sluice::sched
