#include "ctld/core/reservation_nodes.h"

#include <tuple>

#include "common/base/strings.h"
#include "ctld/core/constraint.h"
#include "ctld/core/reservation_rivals.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using sched::Resources;
using Part = sched::Reservation::Part;

// So much of cores, if it has no name, or of a generic resource.
struct Demand {
  GresRequest what;
  bool per_node = false;
};

Result<std::vector<Demand>> DemandsOf(const State& state,
                                      const records::ReservationRecord& record) {
  std::vector<Demand> demands;
  if (record.core_count() > 0) demands.push_back({{.count = record.core_count()}});
  for (const bool per_node : {false, true}) {
    for (const std::string_view item :
         SplitList(per_node ? record.tres_per_node() : record.tres())) {
      if (item.starts_with("cpu=")) {
        demands.push_back({{.count = ParseNumber<uint32_t>(item.substr(4)).value_or(0)}, per_node});
      }
      ASSIGN_OR_RETURN(const std::vector<GresRequest> gres, ParseGres(state.settings(), item));
      for (const GresRequest& request : gres) demands.push_back({request, per_node});
    }
  }
  return demands;
}

// Takes up to `most` out of `free` and into `part`, and returns how much that was.
int64_t Take(const State& state, NodeIndex node, const GresRequest& what, int64_t most, Part& free,
             v1::Reservation::Part& part) {
  const sched::NodeType& type = state.ledger->TypeOf(node);
  int64_t taken = 0;
  if (what.name.empty()) {
    IndexSet cores = IndexSet::Parse(part.core_ids()).value_or(IndexSet{});
    for (uint32_t core = 0; core < type.cpus / type.threads_per_core && taken < most; ++core) {
      IndexSet cpus;
      for (uint32_t thread = 0; thread < type.threads_per_core; ++thread)
        cpus.Add(core * type.threads_per_core + thread);
      if (free.cpus.Intersection(cpus) != cpus) continue;
      free.cpus.Remove(cpus);
      cores.Add(core);
      ++taken;
    }
    part.set_core_ids(cores.ToString());
    return taken;
  }
  const std::vector<GresConfig>& slots = state.inventory.nodes[node].config->gres;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    const int64_t count = std::min(most - taken, free.amount[Resources::kGres + slot]);
    if (count <= 0 || slots[slot].name != what.name ||
        (!what.type.empty() && slots[slot].type != what.type)) {
      continue;
    }
    v1::GresShare& share = *part.add_gres();
    share.set_name(slots[slot].name);
    share.set_type(slots[slot].type);
    share.set_count(count);
    free.amount[Resources::kGres + slot] -= count;
    taken += count;
  }
  return taken;
}

int64_t Available(const State& state, NodeIndex node, const GresRequest& what, Part free) {
  v1::Reservation::Part unused;
  return Take(state, node, what, INT64_MAX, free, unused);
}

// The ways to meet the reservation's partition and features.
Result<std::vector<NodeChoice>> ChoicesOf(const State& state, const Reservation& reservation) {
  const Inventory& inventory = state.inventory;
  const v1::Reservation& stated = reservation.stated();
  NodeSet pool = inventory.NoNodes();
  if (const Partition* partition = inventory.FindPartition(stated.partition()))
    pool = partition->nodes;
  if (!reservation.record.named_nodes().empty()) {
    ASSIGN_OR_RETURN(const NodeSet named, inventory.Resolve(reservation.record.named_nodes()));
    pool = reservation.record.node_count() > named.size() ? pool | named : named;
  }
  ASSIGN_OR_RETURN(std::vector<NodeChoice> choices, ParseConstraint(inventory, stated.features()));
  for (NodeChoice& choice : choices) choice.eligible &= pool;
  return choices;
}

// Best first: those that it has or names, then those that no other has, then idle ones.
std::vector<NodeIndex> Candidates(const State& state, const Rivals& rivals, const NodeSet& eligible,
                                  const NodeSet& preferred) {
  std::vector<NodeIndex> nodes;
  for (const NodeIndex node : eligible) {
    if (preferred.Contains(node) || state.inventory.nodes[node].InService()) nodes.push_back(node);
  }
  std::ranges::stable_sort(nodes, {}, [&](NodeIndex node) {
    return std::tuple(!preferred.Contains(node), rivals.IsReserved(node),
                      !state.ledger->node(node).holds.empty(), state.ledger->node(node).weight);
  });
  return nodes;
}

// Empty if the candidates do not suffice.
NodeSet PickByCount(const State& state, const std::vector<NodeIndex>& candidates,
                    const std::vector<sched::Quota>& quotas, size_t count) {
  NodeSet picked = state.inventory.NoNodes();
  const auto pick = [&](const NodeSet& among, size_t wanted) {
    size_t have = (picked & among).size();
    for (auto node = candidates.begin(); node != candidates.end() && have < wanted; ++node) {
      if (!among.Contains(*node) || picked.Contains(*node)) continue;
      picked.Add(*node);
      ++have;
    }
    return have >= wanted;
  };
  const bool enough =
      std::ranges::all_of(
          quotas, [&](const sched::Quota& quota) { return pick(quota.nodes, quota.count); }) &&
      pick(state.inventory.all, count);
  return enough ? picked : state.inventory.NoNodes();
}

// As few of the candidates as hold the totals.
NodeSet PickByAmount(const State& state, const Rivals& rivals,
                     const std::vector<NodeIndex>& candidates, std::vector<Demand> demands) {
  NodeSet picked = state.inventory.NoNodes();
  for (const NodeIndex node : candidates) {
    for (Demand& demand : demands) {
      if (demand.per_node || demand.what.count <= 0) continue;
      const int64_t available = Available(state, node, demand.what, rivals.FreePart(node));
      if (available > 0) picked.Add(node);
      demand.what.count -= available;
    }
  }
  return picked;
}

// Spreads each total over the nodes, evenly or else filling one after the other.
bool Divide(const State& state, const Rivals& rivals, const NodeSet& nodes,
            const std::vector<Demand>& demands, bool evenly, v1::Reservation& stated) {
  std::map<NodeIndex, std::pair<Part, v1::Reservation::Part>> parts;
  std::vector<NodeIndex> order;
  for (const NodeIndex node : nodes) {
    parts[node].first = rivals.FreePart(node);
    order.push_back(node);
  }
  for (const Demand& demand : demands) {
    // Those with the least come first, so that the others make up for them.
    std::ranges::stable_sort(order, {}, [&](NodeIndex node) {
      return evenly ? Available(state, node, demand.what, parts[node].first) : 0;
    });
    int64_t nodes_left = std::ssize(order);
    int64_t missing = demand.what.count * (demand.per_node ? nodes_left : 1);
    for (const NodeIndex node : order) {
      const int64_t share = demand.per_node ? demand.what.count
                            : evenly        ? (missing + nodes_left - 1) / nodes_left
                                            : missing;
      missing -= Take(state, node, demand.what, share, parts[node].first, parts[node].second);
      --nodes_left;
    }
    if (missing > 0) return false;
  }
  for (auto& [node, entry] : parts) {
    v1::Reservation::Part& part = entry.second;
    const sched::NodeType& type = state.ledger->TypeOf(node);
    const size_t cores = IndexSet::Parse(part.core_ids()).value_or(IndexSet{}).size();
    if (part.gres().empty() && cores == type.cpus / type.threads_per_core) continue;
    part.set_node(state.inventory.nodes[node].name());
    *stated.add_parts() = std::move(part);
  }
  return true;
}

bool Select(const State& state, const Rivals& rivals, const NodeChoice& choice,
            const NodeSet& preferred, const std::vector<Demand>& demands,
            Reservation& reservation) {
  size_t count = reservation.record.node_count();
  NodeSet nodes = choice.eligible;
  const bool all_named = count == 0 && !reservation.record.named_nodes().empty();
  if (!all_named) {
    std::vector<NodeIndex> candidates = Candidates(state, rivals, choice.eligible, preferred);
    std::erase_if(candidates, [&](NodeIndex node) {
      if (demands.empty()) return !rivals.IsFree(node);
      return std::ranges::any_of(demands, [&](const Demand& demand) {
        const int64_t least = demand.per_node ? demand.what.count
                              : count > 0     ? demand.what.count / static_cast<int64_t>(count)
                                              : 0;
        return Available(state, node, demand.what, rivals.FreePart(node)) < least;
      });
    });
    nodes = count > 0 || !choice.quotas.empty()
                ? PickByCount(state, candidates, choice.quotas, count)
                : PickByAmount(state, rivals, candidates, demands);
  }
  v1::Reservation& stated = reservation.stated();
  stated.set_nodes(state.inventory.Fold(nodes));
  stated.clear_parts();
  return !nodes.empty() &&
         (demands.empty() || Divide(state, rivals, nodes, demands, all_named || count > 0, stated));
}

bool NeedsReplacing(const State& state, const Reservation& reservation, NodeIndex index) {
  const Node& node = state.inventory.nodes[index];
  const bool replace = reservation.Has(v1::RESERVATION_REPLACE);
  if (replace && reservation.active && !state.ledger->node(index).holds.empty()) return true;
  return replace || reservation.Has(v1::RESERVATION_REPLACE_DOWN) ? !node.InService()
                                                                  : node.record.down();
}

}  // namespace

Status SelectResources(const State& state, const Reservation* before, Reservation& reservation) {
  const records::ReservationRecord& record = reservation.record;
  ASSIGN_OR_RETURN(const std::vector<Demand> demands, DemandsOf(state, record));
  ASSIGN_OR_RETURN(const std::vector<NodeChoice> choices, ChoicesOf(state, reservation));
  if (!demands.empty() && state.settings().allocation_unit == AllocationUnit::kNode) {
    return Refusal(Error::kNotSupported).Hint("with select/linear only whole nodes are reserved");
  }
  if (record.named_nodes().empty() && record.node_count() == 0 && demands.empty() &&
      choices.front().quotas.empty()) {
    reservation.stated().clear_nodes();
    reservation.stated().clear_parts();
    Derive(state.inventory, state.now, reservation);
    return CheckResources(state, before, reservation);
  }
  ASSIGN_OR_RETURN(NodeSet preferred, state.inventory.Resolve(record.named_nodes()));
  if (before != nullptr && preferred.empty()) preferred = before->nodes;

  const Rivals rivals(state, before, reservation);
  NodeSet considered = state.inventory.NoNodes();
  for (const NodeChoice& choice : choices) {
    considered |= choice.eligible;
    if (!Select(state, rivals, choice, preferred, demands, reservation)) continue;
    Derive(state.inventory, state.now, reservation);
    return CheckResources(state, before, reservation);
  }
  return rivals.Explain(
      Refusal(Error::kNodesBusy)
          .Hint("the nodes that it could have ({}) leave too little in service and free",
                considered.empty() ? "none" : state.inventory.Fold(considered)),
      considered);
}

Status CheckResources(const State& state, const Reservation* before,
                      const Reservation& reservation) {
  const Rivals rivals(state, before, reservation);
  NodeSet lacking = state.inventory.NoNodes();
  for (const NodeIndex node : reservation.claim.nodes) lacking.Set(node, !rivals.IsFree(node));
  for (const auto& [name, pool] : state.inventory.licenses) {
    const auto part = reservation.claim.parts.find(pool.index);
    if (part == reservation.claim.parts.end()) continue;
    if (const Resources free = rivals.FreePart(pool.index).amount;
        !free.Covers(part->second.amount)) {
      return Refusal(Error::kInvalidLicense)
          .Hint("jobs and other reservations leave {} of {} at that time",
                std::max<int64_t>(free[Resources::kMemory], 0), name);
    }
  }
  for (const NodeIndex node : reservation.nodes - reservation.claim.nodes) {
    const Part& part = reservation.claim.parts.at(node);
    const Part free = rivals.FreePart(node);
    lacking.Set(node,
                !free.amount.Covers(part.amount) || free.cpus.Intersection(part.cpus) != part.cpus);
  }
  if (lacking.empty()) return {};
  const bool reserved = std::ranges::any_of(rivals.reservations(), [&](const Reservation* other) {
    return !(other->nodes & lacking).empty();
  });
  return rivals.Explain(Refusal(reserved ? Error::kReservationOverlap : Error::kNodesBusy),
                        lacking);
}

bool ReplaceNodes(const State& state, Reservation& reservation) {
  if (reservation.Has(v1::RESERVATION_SPEC_NODES) || reservation.Has(v1::RESERVATION_MAINT) ||
      reservation.Has(v1::RESERVATION_STATIC_ALLOC) || !reservation.stated().parts().empty()) {
    return false;
  }
  std::vector<NodeIndex> leaving;
  for (const NodeIndex node : reservation.nodes) {
    if (NeedsReplacing(state, reservation, node)) leaving.push_back(node);
  }
  if (leaving.empty()) return false;
  const Result<std::vector<NodeChoice>> choices = ChoicesOf(state, reservation);
  if (!choices.ok()) return false;
  const auto choice = std::ranges::find_if(*choices, [&](const NodeChoice& candidate) {
    return (reservation.nodes - candidate.eligible).empty();
  });
  if (choice == choices->end()) return false;

  const Rivals rivals(state, nullptr, reservation);
  NodeSet nodes = reservation.nodes;
  const NodeSet spare = (choice->eligible - nodes) & state.ledger->usable() &
                        (reservation.active ? state.ledger->open() : state.inventory.all);
  for (const NodeIndex node : Candidates(state, rivals, spare, state.inventory.NoNodes())) {
    if (!rivals.IsFree(node) || (reservation.active && !state.ledger->node(node).holds.empty()))
      continue;
    const auto alike = std::ranges::find_if(leaving, [&](NodeIndex old) {
      return std::ranges::all_of(choice->quotas, [&](const sched::Quota& quota) {
        return quota.nodes.Contains(node) || !quota.nodes.Contains(old);
      });
    });
    if (alike == leaving.end()) continue;
    nodes.Remove(*alike);
    nodes.Add(node);
    leaving.erase(alike);
  }
  if (nodes == reservation.nodes) return false;
  reservation.stated().set_nodes(state.inventory.Fold(nodes));
  return true;
}

}  // namespace sluice::core
