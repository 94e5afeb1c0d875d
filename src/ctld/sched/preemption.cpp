#include "ctld/sched/preemption.h"

#include <set>
#include <span>
#include <tuple>

#include "ctld/sched/search.h"

namespace sluice::sched {
namespace {

// Chooses whom one job preempts.
class VictimChoice {
 public:
  VictimChoice(Plan& plan, const Request& request)
      : plan_(plan), shape_(*request.shape), window_{plan.now(), plan.now() + request.length} {}

  // Whether `need` fits on the node with `victims` out of the way.
  bool Fits(NodeIndex node, const Resources& need, const std::set<JobId>& victims) {
    Timeline timeline = plan_.View(node, shape_.rights, Reach::kLeaving);
    for (const Hold& hold : plan_.ledger().node(node).holds) {
      if (!victims.contains(hold.tenant.job)) continue;
      const bool clashes = Clash(hold.tenant.rights, shape_.rights);
      timeline.Give(clashes ? plan_.ledger().TypeOf(node).Capacity() : Worth(hold),
                    {kAlways, std::max(hold.end, plan_.now() + Duration{1})});
    }
    return timeline.FreeThroughout(window_).Covers(need);
  }

  // The jobs on a node that must go as well as `victims`: one if one will do, and otherwise the
  // largest of the lowest rank. Among equals, the youngest has the least work to lose.
  std::vector<const Hold*> MoreOn(NodeIndex node, const Resources& need, std::set<JobId> victims) {
    if (Fits(node, need, victims)) return {};
    std::vector<const Hold*> holds;
    for (const Hold& hold : plan_.ledger().node(node).holds) {
      if (!victims.contains(hold.tenant.job) && Worth(hold) != Resources{}) holds.push_back(&hold);
    }
    std::ranges::sort(holds, {}, [](const Hold* hold) {
      return std::tuple(hold->tenant.rights.preempt_rank, hold->tenant.node_count,
                        hold->taken[Resources::kCpuParts], -ToUnix(hold->tenant.start),
                        -int64_t{Raw(hold->tenant.job)});
    });
    for (const Hold* hold : holds) {
      victims.insert(hold->tenant.job);
      if (Fits(node, need, victims)) return {hold};
      victims.erase(hold->tenant.job);
    }
    std::ranges::stable_sort(holds, {}, [](const Hold* hold) {
      return std::pair(hold->tenant.rights.preempt_rank, -hold->taken[Resources::kCpuParts]);
    });
    for (size_t i = 0; i < holds.size(); ++i) {
      victims.insert(holds[i]->tenant.job);
      if (Fits(node, need, victims)) holds.resize(i + 1);
    }
    return holds;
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

  std::vector<JobId> For(std::span<const Grant> grants) {
    std::set<JobId> victims;
    std::vector<JobId> chosen;
    for (const Grant& grant : grants) {
      for (const Hold* hold : MoreOn(grant.node, grant.taken, victims)) {
        victims.insert(hold->tenant.job);
        chosen.push_back(hold->tenant.job);
      }
    }
    // A later choice can make an earlier one needless.
    std::erase_if(chosen, [&](JobId victim) {
      victims.erase(victim);
      const bool spared = std::ranges::all_of(grants, [&](const Grant& grant) {
        return plan_.ledger().Find(grant.node, victim) == nullptr ||
               Fits(grant.node, grant.taken, victims);
      });
      if (!spared) victims.insert(victim);
      return spared;
    });
    return chosen;
  }

 private:
  // What preempting the job would free that is not on its way to being free.
  Resources Worth(const Hold& hold) const {
    Resources worth = Gain(hold, shape_.rights, Reach::kPreemptible);
    worth -= Gain(hold, shape_.rights, Reach::kLeaving);
    return worth;
  }

  Plan& plan_;
  const Shape& shape_;
  Interval window_;
};

}  // namespace

std::optional<Preemption> PlanPreemption(Plan& plan, const Request& request, const NodeSet& nodes) {
  if (request.shape->rights.preempt_rank == 0 || !plan.ledger().has_preemptible())
    return std::nullopt;
  // A range of nodes is a reason to take idle ones, not to preempt for more.
  Shape modest = *request.shape;
  modest.layout.grow = false;
  const Request least{&modest, request.memory, request.length};

  VictimChoice choice(plan, least);
  std::optional<Placement> placement = FitByPreempting(
      plan, least, nodes,
      [&](NodeIndex node, const Resources& need) { return choice.Cost(node, need); });
  if (!placement) return std::nullopt;
  std::vector<JobId> victims = choice.For(placement->grants);
  return Preemption{std::move(*placement), std::move(victims)};
}

}  // namespace sluice::sched
