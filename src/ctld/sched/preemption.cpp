#include "ctld/sched/preemption.h"

#include <map>
#include <set>
#include <tuple>

#include "ctld/sched/search.h"
#include "ctld/sched/selection.h"

namespace sluice::sched {
namespace {

int64_t CpuParts(const Hold* hold) { return hold->taken[Resources::kCpuParts]; }

// Chooses whom one job preempts: first nodes on which few must go, then the victims on them, and
// then it spares each victim that the job can do without, on those nodes or on others.
class VictimChoice {
 public:
  VictimChoice(Plan& plan, const Request& request, const NodeSet& nodes)
      : plan_(plan),
        ledger_(plan.ledger()),
        shape_(*request.shape),
        nodes_(nodes & shape_.eligible & ledger_.usable()),
        demand_(request, ledger_.types()),
        window_{plan.now(), plan.now() + request.length},
        tally_(demand_) {}

  std::optional<Preemption> Run() {
    for (const NodeIndex node : nodes_) SetRoom(node, Free(node, Reach::kLeaving));
    if (std::optional<Placement> placement = Place()) return Preemption{std::move(*placement)};

    std::optional<Placement> placement = PlaceAtLeastCost();
    if (!placement) return std::nullopt;
    std::vector<const Hold*> chosen;
    for (const Grant& grant : placement->grants) {
      for (const Hold* hold : MoreOn(grant.node, grant.taken, victims_)) {
        victims_.insert(hold->tenant.job);
        chosen.push_back(hold);
      }
    }
    Spare(std::move(chosen), *placement);
    return Preemption{std::move(*placement), {victims_.begin(), victims_.end()}};
  }

 private:
  Resources Free(NodeIndex node, Reach reach) {
    return plan_.View(node, shape_.rights, reach).FreeThroughout(window_);
  }
  Resources FreeWithout(NodeIndex node, const std::set<JobId>& victims) {
    return plan_.ViewWithout(node, shape_.rights, victims).FreeThroughout(window_);
  }

  void SetRoom(NodeIndex node, const Resources& free) {
    if (const auto old = rooms_.extract(node)) tally_.Remove(old.mapped());
    if (const std::optional<Room> room = demand_.RoomIn(ledger_.node(node).type, free)) {
      rooms_.emplace(node, *room);
      tally_.Add(*room);
    }
  }

  // With the present victims out of the way.
  std::optional<Placement> Place() {
    if (!tally_.Enough()) return std::nullopt;
    std::vector<Offer> offers;
    for (const auto& [node, room] : rooms_)
      offers.push_back({node, room, ledger_.node(node).weight});
    return Select(ledger_, shape_, demand_, offers, window_,
                  [&](NodeIndex node) { return FreeWithout(node, victims_); });
  }

  // With every job out of the way that this one may preempt.
  std::optional<Placement> PlaceAtLeastCost() {
    const auto free = [&](NodeIndex node) { return Free(node, Reach::kPreemptible); };
    std::vector<Offer> offers;
    for (const NodeIndex index : nodes_) {
      const Ledger::Node& node = ledger_.node(index);
      if (const std::optional<Room> room = demand_.RoomIn(node.type, free(index))) {
        offers.push_back({index, *room, Cost(index, *demand_.Floor(node.type)), node.weight});
      }
    }
    return Select(ledger_, shape_, demand_, offers, window_, free);
  }

  // A victim that clears several of the nodes needed counts for a share on each.
  int64_t Cost(NodeIndex node, const Resources& need) {
    constexpr int64_t kVictim = int64_t{1} << 40;
    int64_t cost = 0;
    for (const Hold* hold : MoreOn(node, need, {})) {
      const int64_t useful = std::min(hold->tenant.node_count, shape_.layout.min_nodes);
      cost += kVictim / useful + (int64_t{hold->tenant.rights.preempt_rank} << 12) +
              std::min<int64_t>(hold->tenant.node_count - useful, 4095);
    }
    return cost;
  }

  // The jobs on a node that must go as well as `chosen`: one if one will do, and otherwise the
  // largest of the lowest rank. Among equals, the youngest has the least work to lose.
  std::vector<const Hold*> MoreOn(NodeIndex node, const Resources& need,
                                  const std::set<JobId>& chosen) {
    std::set<JobId> victims;
    std::vector<const Hold*> holds;
    for (const Hold& hold : ledger_.node(node).holds) {
      if (chosen.contains(hold.tenant.job)) {
        victims.insert(hold.tenant.job);
      } else if (Gain(hold, shape_.rights, Reach::kPreemptible) !=
                 Gain(hold, shape_.rights, Reach::kLeaving)) {
        holds.push_back(&hold);
      }
    }
    const auto fits = [&] { return FreeWithout(node, victims).Covers(need); };
    if (holds.empty() || fits()) return {};

    std::ranges::sort(holds, {}, [](const Hold* hold) {
      return std::tuple(hold->tenant.rights.preempt_rank, hold->tenant.node_count, CpuParts(hold),
                        -ToUnix(hold->tenant.start), -int64_t{Raw(hold->tenant.job)});
    });
    for (const Hold* hold : holds) {
      victims.insert(hold->tenant.job);
      if (fits()) return {hold};
      victims.erase(hold->tenant.job);
    }
    std::ranges::stable_sort(holds, {}, [](const Hold* hold) {
      return std::pair(hold->tenant.rights.preempt_rank, -CpuParts(hold));
    });
    for (size_t i = 0; i < holds.size(); ++i) {
      victims.insert(holds[i]->tenant.job);
      if (fits()) holds.resize(i + 1);
    }
    return holds;
  }

  // The highest rank is spared first; within it the smallest, which leaves the fewest victims.
  void Spare(std::vector<const Hold*> chosen, Placement& placement) {
    std::map<JobId, std::vector<NodeIndex>> nodes_of;
    for (const NodeIndex node : nodes_) {
      for (const Hold& hold : ledger_.node(node).holds) {
        if (victims_.contains(hold.tenant.job)) nodes_of[hold.tenant.job].push_back(node);
      }
    }
    const auto refresh = [&](JobId job) {
      for (const NodeIndex node : nodes_of[job]) SetRoom(node, FreeWithout(node, victims_));
    };
    for (const JobId victim : victims_) refresh(victim);

    std::ranges::sort(chosen, {}, [](const Hold* hold) {
      return std::tuple(-int64_t{hold->tenant.rights.preempt_rank},
                        CpuParts(hold) * hold->tenant.node_count, hold->tenant.start,
                        hold->tenant.job);
    });
    for (const Hold* hold : chosen) {
      const JobId victim = hold->tenant.job;
      victims_.erase(victim);
      refresh(victim);
      if (std::optional<Placement> without = Place()) {
        placement = std::move(*without);
      } else {
        victims_.insert(victim);
        refresh(victim);
      }
    }
  }

  Plan& plan_;
  const Ledger& ledger_;
  const Shape& shape_;
  const NodeSet nodes_;
  const Demand demand_;
  const Interval window_;
  std::set<JobId> victims_;
  // What the nodes have room for once the victims are gone.
  std::map<NodeIndex, Room> rooms_;
  Tally tally_;
};

}  // namespace

bool MightFitByPreempting(Plan& plan, const Request& request, const NodeSet& nodes) {
  if (!LicensesFree(plan, request)) return false;
  const Ledger& ledger = plan.ledger();
  const Demand demand(request, ledger.types());
  const Interval window{plan.now(), plan.now() + request.length};
  Tally tally(demand);
  for (const NodeIndex node : (nodes & request.shape->eligible & ledger.usable())) {
    const Timeline& view = plan.View(node, request.shape->rights, Reach::kPreemptible);
    const std::optional<Room> room =
        demand.RoomIn(ledger.node(node).type, view.FreeThroughout(window));
    if (!room) continue;
    tally.Add(*room);
    if (tally.Enough()) return true;
  }
  return false;
}

std::optional<Preemption> PlanPreemption(Plan& plan, const Request& request, const NodeSet& nodes) {
  if (request.shape->rights.preempt_rank == 0 || !plan.ledger().has_preemptible() ||
      !MightFitByPreempting(plan, request, nodes)) {
    return std::nullopt;
  }
  // A range of nodes is a reason to take idle ones, not to preempt for more.
  Shape modest = *request.shape;
  modest.layout.grow = false;
  return VictimChoice(plan, {&modest, request.memory, request.length}, nodes).Run();
}

}  // namespace sluice::sched
