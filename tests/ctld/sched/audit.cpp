#include "tests/ctld/sched/audit.h"

namespace sluice::sched {
namespace {

// What a running or planned job has of one node or pool of licenses.
struct Use {
  JobId job{};
  Rights rights;
  Resources amount;
  Interval window;
  bool resumed = false;
};

void AddUses(NodeIndex node, JobId job, const Shape& shape, const Placement& placement,
             std::vector<Use>& uses) {
  for (const Grant& grant : placement.grants) {
    if (grant.node == node) uses.push_back({job, shape.rights, grant.taken, placement.window});
  }
  for (const auto& [pool, count] : shape.layout.licenses) {
    if (pool != node) continue;
    uses.push_back({job, {shape.rights.reservation}, Resources::Licenses(count), placement.window});
  }
}

// Those of a rank below `preempt_rank` are taken to be preempted.
std::vector<Use> RunningUses(const TestCluster& cluster, NodeIndex node, uint32_t preempt_rank) {
  std::vector<Use> uses;
  const bool is_pool = node >= cluster.ledger.node_count();
  for (const auto& [id, job] : cluster.running) {
    const Preemptible how = job.shape.rights.preempt_rank < preempt_rank && !is_pool
                                ? cluster.site.partitions[job.shape.partition].preemptible
                                : Preemptible::kNo;
    if (how == Preemptible::kByEnding) continue;
    if (job.state == Hold::State::kLeaving && preempt_rank > 0 && !is_pool) continue;
    const size_t before = uses.size();
    AddUses(node, id, job.shape, job.placement, uses);
    if (uses.size() == before) continue;
    if (job.state == Hold::State::kLeaving) uses.back().window.end = cluster.now + Duration{1};
    uses.back().resumed = job.was_suspended && job.state == Hold::State::kRunning;
    if (how == Preemptible::kBySuspending || job.state == Hold::State::kYielding) {
      uses.back().amount[Resources::kCpuParts] = 0;
    }
  }
  return uses;
}

// Whether `one` has what it needs at `time` among `all`, which include it.
std::string Conflict(const Ledger& ledger, NodeIndex node, const Use& one,
                     const std::vector<Use>& all, Time time) {
  Resources total;
  bool any_resumed = false;
  std::map<ReservationId, Resources> inside;
  for (const Use& use : all) {
    if (!use.window.Contains(time) || use.amount == Resources{}) continue;
    total += use.amount;
    any_resumed |= use.resumed;
    inside[use.rights.reservation] += use.amount;
    if (use.rights.exclusive_user || one.rights.exclusive_user) {
      if (use.rights.user != one.rights.user) return "another user's job";
    }
  }
  const Resources capacity = ledger.TypeOf(node).Capacity();
  for (size_t i = 0; i < Resources::kDimensions; ++i) {
    if (one.amount[i] == 0) continue;
    if (total[i] > capacity[i]) return fmt::format("too little of dimension {}", i);
    for (const Reservation& reservation : ledger.reservations()) {
      if (!reservation.Overlaps({time, time + Duration{1}})) continue;
      const bool member = reservation.id == one.rights.reservation;
      if (reservation.nodes.Contains(node) && !member) return "a reserved node";
      const auto part = reservation.parts.find(node);
      // A job resumes as soon as its own CPUs are free, whatever has been reserved.
      if (part == reservation.parts.end() || any_resumed) continue;
      const int64_t reserved = part->second.amount[i];
      if (!member && total[i] - inside[reservation.id][i] > capacity[i] - reserved) {
        return "a reserved part";
      }
      if (member && reserved > 0 && !reservation.flexible && node < ledger.node_count() &&
          inside[reservation.id][i] > reserved) {
        return "the end of its reserved part";
      }
    }
  }
  return "";
}

void CheckThroughout(const TestCluster& cluster, NodeIndex node, const Use& one,
                     const std::vector<Use>& all, Faults& faults) {
  // Use only rises when something begins.
  std::set<Time> moments{cluster.now};
  for (const Use& use : all) moments.insert(use.window.begin);
  for (const Reservation& reservation : cluster.ledger.reservations()) {
    for (const Interval window : reservation.windows) moments.insert(window.begin);
  }
  for (const Time time : moments) {
    if (time < cluster.now || !one.window.Contains(time) || one.amount == Resources{}) continue;
    const std::string conflict = Conflict(cluster.ledger, node, one, all, time);
    if (conflict.empty()) continue;
    faults.push_back(fmt::format("job {} meets {} on node {} at +{}", one.job, conflict, node,
                                 (time - kEpoch).count()));
  }
}

void CheckIds(const TestCluster& cluster, NodeIndex node, Faults& faults) {
  std::map<uint32_t, int64_t> load;
  std::set<std::pair<size_t, uint32_t>> devices;
  for (const Hold& hold : cluster.ledger.node(node).holds) {
    const Layout& layout = cluster.running.at(hold.tenant.job).shape.layout;
    for (const uint32_t cpu : hold.assignment.cpus.ToVector()) {
      load[cpu] += hold.HasCpus() ? kPartsPerCpu / layout.jobs_per_cpu : 0;
      if (load[cpu] > kPartsPerCpu) faults.push_back(fmt::format("CPU {} of node {}", cpu, node));
    }
    for (const auto& [slot, numbers] : hold.assignment.devices) {
      for (const uint32_t device : numbers.ToVector()) {
        if (!devices.emplace(slot, device).second) {
          faults.push_back(fmt::format("device {} of node {}", device, node));
        }
      }
    }
  }
}

int64_t CountGres(const NodeType& type, const Grant& grant, const GresNeed& need) {
  int64_t count = 0;
  for (size_t i = 0; i < type.gres.size(); ++i) {
    const GresSlot& slot = type.gres[i];
    if (slot.name == need.name && (need.type == kAnyType || need.type == slot.type)) {
      count += grant.gres[i];
    }
  }
  return count;
}

}  // namespace

Faults AuditStart(const TestCluster& cluster, const Entry& entry, const Started& job) {
  Faults faults;
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) faults.push_back(fmt::format("job {} has the wrong {}", job.origin, what));
  };
  const Layout& layout = job.shape.layout;
  const auto& [window, grants] = job.placement;
  require(window.begin == cluster.now && window.end >= cluster.now + entry.min_length &&
              window.end <= cluster.now + entry.request.length,
          "time");
  require(grants.size() >= layout.min_nodes && grants.size() <= layout.max_nodes, "node count");
  require(!layout.contiguous || grants.back().node - grants.front().node + 1 == grants.size(),
          "neighbours");
  uint32_t tasks = 0;
  NodeSet nodes(cluster.ledger.node_count());
  for (const Grant& grant : grants) {
    const NodeType& type = cluster.ledger.TypeOf(grant.node);
    tasks += grant.tasks;
    nodes.Add(grant.node);
    require(job.shape.eligible.Contains(grant.node) && cluster.ledger.usable().Contains(grant.node),
            "node");
    require(grant.tasks > 0 && grant.cpus >= grant.tasks * layout.cpus_per_task &&
                grant.cpus % type.unit == 0 && (!layout.whole_nodes || grant.cpus == type.cpus),
            "CPUs");
    const int64_t times = layout.memory_basis == MemoryBasis::kCpu ? grant.cpus : 1;
    require(grant.taken[Resources::kMemory] >= entry.request.memory * times, "memory");
  }
  require(nodes.size() == grants.size() && (layout.tasks == 0 || tasks == layout.tasks), "tasks");
  for (const GresNeed& need : layout.gres) {
    int64_t total = 0;
    for (const Grant& grant : grants) {
      const int64_t count = CountGres(cluster.ledger.TypeOf(grant.node), grant, need);
      require(count >= std::max(need.per_node, need.per_task * grant.tasks), "GRES on a node");
      total += count;
    }
    require(total >= need.per_job, "total of GRES");
  }
  for (const Quota& quota : job.shape.quotas) {
    require((quota.nodes & nodes).size() >= quota.count, "required nodes");
  }
  return faults;
}

Faults AuditHolds(const TestCluster& cluster) {
  Faults faults;
  for (NodeIndex node = 0; node < cluster.ledger.size(); ++node) {
    const std::vector<Use> uses = RunningUses(cluster, node, 0);
    for (const Use& use : uses) CheckThroughout(cluster, node, use, uses, faults);
    CheckIds(cluster, node, faults);
  }
  return faults;
}

Faults AuditPlaces(const TestCluster& cluster) {
  std::multimap<Rank, const Planner::Place*> in_order;
  for (const auto& [job, places] : cluster.planner.places()) {
    for (const Planner::Place& place : places) in_order.emplace(place.rank, &place);
  }
  Faults faults;
  for (NodeIndex node = 0; node < cluster.ledger.size(); ++node) {
    std::vector<Use> planned;
    for (const auto& [rank, place] : in_order) {
      const size_t ahead = planned.size();
      AddUses(node, rank.job, *place->shape, place->placement, planned);
      if (planned.size() == ahead) continue;
      uint32_t preempt_rank = place->shape->rights.preempt_rank;
      // Shortest first, a job ahead can be placed later, onto running jobs that it will preempt.
      for (size_t i = 0; i < ahead && cluster.site.policy.shortest_first; ++i) {
        if (planned[i].window.Overlaps(place->placement.window)) {
          preempt_rank = std::max(preempt_rank, planned[i].rights.preempt_rank);
        }
      }
      std::vector<Use> all = RunningUses(cluster, node, preempt_rank);
      all.insert(all.end(), planned.begin(), planned.end());
      CheckThroughout(cluster, node, planned.back(), all, faults);
    }
  }
  return faults;
}

}  // namespace sluice::sched
