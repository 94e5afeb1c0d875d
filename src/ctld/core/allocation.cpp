#include "ctld/core/allocation.h"

#include "common/notation/hostlist.h"
#include "ctld/core/constraint.h"
#include "ctld/core/preempt_policy.h"
#include "ctld/core/terms.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

using sched::Hold;
using sched::Resources;

// The ledger numbers only the CPUs that are for jobs, and a share all the node's.
IndexSet Renumber(const NodeConfig& node, IndexSet cpus, bool from_ledger) {
  const IndexSet kept = SystemCpus(node);
  if (kept.empty()) return cpus;
  IndexSet result;
  for (uint32_t id = 0, position = 0; id < node.hardware.cpus(); ++id) {
    if (kept.Contains(id)) continue;
    if (cpus.Contains(from_ledger ? position : id)) result.Add(from_ledger ? id : position);
    ++position;
  }
  return result;
}

v1::NodeShare ShareOf(const NodeConfig& node, const sched::Grant& grant,
                      const sched::Assignment& assignment) {
  v1::NodeShare share;
  share.set_node(node.name);
  share.set_cpus(grant.cpus);
  share.set_cpu_ids(Renumber(node, assignment.cpus, true).ToString());
  share.set_memory(grant.memory);
  share.set_tasks(grant.tasks);
  for (size_t slot = 0; slot < node.gres.size(); ++slot) {
    if (grant.gres[slot] == 0) continue;
    v1::GresShare& gres = *share.add_gres();
    gres.set_name(node.gres[slot].name);
    gres.set_type(node.gres[slot].type);
    gres.set_count(grant.gres[slot]);
    if (const auto devices = assignment.devices.find(slot); devices != assignment.devices.end()) {
      for (const uint32_t device : devices->second.ToVector())
        gres.add_devices(FirstDevice(node, slot) + device);
    }
  }
  return share;
}

// The reverse of ShareOf. What the node no longer has is passed over.
void FillFromShare(const State& state, const Job& job, int position, Hold& hold) {
  const v1::NodeShare& share = job.status.shares(position);
  const NodeConfig& node = *state.inventory.nodes[job.nodes[position]].config;
  const uint32_t jobs_per_cpu = std::max(job.notes.run().jobs_per_cpu(), 1U);
  hold.taken[Resources::kCpuParts] = share.cpus() * (sched::kPartsPerCpu / jobs_per_cpu);
  hold.taken[Resources::kMemory] = state.settings().memory_is_consumable ? share.memory() : 0;
  hold.assignment.cpus =
      Renumber(node, IndexSet::Parse(share.cpu_ids()).value_or(IndexSet{}), false);
  for (const v1::GresShare& gres : share.gres()) {
    const size_t slot =
        std::ranges::find_if(node.gres,
                             [&](const GresConfig& other) {
                               return other.name == gres.name() && other.type == gres.type();
                             }) -
        node.gres.begin();
    if (slot == node.gres.size() || node.gres[slot].no_consume) continue;
    hold.taken[Resources::kGres + slot] += gres.count();
    for (const uint32_t device : gres.devices()) {
      if (device >= FirstDevice(node, slot))
        hold.assignment.devices[slot].Add(device - FirstDevice(node, slot));
    }
  }
}

sched::Preemptible HowPreemptible(const PreemptPolicy& policy, Duration age) {
  if (policy.mode == v1::PREEMPT_SUSPEND) return sched::Preemptible::kBySuspending;
  return policy.mode == v1::PREEMPT_OFF || age < policy.exempt ? sched::Preemptible::kNo
                                                               : sched::Preemptible::kByEnding;
}

// What the job's holds on all its nodes have in common.
Hold CommonHold(const State& state, const Job& job) {
  const v1::JobStatus& status = job.status;
  const PreemptPolicy policy = PreemptPolicyOf(state, job);
  Hold hold{
      .tenant = {.job = job.id,
                 .rights = policy.rights,
                 .preemptible = HowPreemptible(policy, state.now - FromUnix(status.start_time())),
                 .start = FromUnix(status.start_time()),
                 .node_count = static_cast<uint32_t>(job.nodes.size())},
      .end = status.end_time() != 0 ? FromUnix(status.end_time())
                                    : FromUnix(status.start_time()) + sched::kUnlimitedLength};
  hold.tenant.rights.user = job.spec->uid();
  hold.tenant.rights.exclusive_user = status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE_USER;
  if (const Reservation* reservation = state.FindReservation(status.reservation()))
    hold.tenant.rights.reservation = reservation->id();
  if (job.notes.run().reservation_end() != 0)
    hold.end = std::min(hold.end, FromUnix(job.notes.run().reservation_end()));
  if (job.HasEnded() || status.preempt_time() != 0) {
    hold.state = Hold::State::kLeaving;
  } else if (job.IsSuspended()) {
    hold.state = job.notes.run().suspended_by_preemption() ? Hold::State::kYielding
                                                           : Hold::State::kSuspended;
    hold.end = state.now + LengthOf(status.time_limit()) - RunTime(status, state.now);
  }
  return hold;
}

void Replace(sched::Ledger& ledger, NodeIndex node, JobId job, std::optional<Hold> hold) {
  if (ledger.Find(node, job) != nullptr) ledger.Remove(node, job);
  if (hold) ledger.Add(node, std::move(*hold));
}

}  // namespace

TresList TresOf(const State& state, const Partition& partition,
                std::span<const sched::Grant> grants, std::string_view licenses) {
  sched::Grant total;
  for (const sched::Grant& grant : grants) {
    total.cpus += grant.cpus;
    total.memory += grant.memory;
  }
  TresList tres;
  AddTres(tres, "cpu", total.cpus);
  AddTres(tres, "mem", total.memory);
  AddTres(tres, "node", std::ssize(grants));
  AddTres(tres, "billing", total.cpus);
  for (const sched::Grant& grant : grants) {
    const std::vector<GresConfig>& slots = state.inventory.nodes[grant.node].config->gres;
    for (size_t slot = 0; slot < slots.size(); ++slot) {
      if (grant.gres[slot] > 0)
        AddGresTres(state.settings(), {slots[slot].name, slots[slot].type, grant.gres[slot]}, tres);
    }
  }
  AddLicenseTres(state.settings(), state.inventory, licenses, tres);
  ApplyBilling(state.settings(), partition, tres);
  return tres;
}

void RecordPlacement(State& state, Job& job, const sched::Shape& shape,
                     const sched::Placement& placement) {
  v1::JobStatus& status = job.status;
  records::JobNotes::Run& run = *job.notes.mutable_run();
  run.set_jobs_per_cpu(shape.layout.jobs_per_cpu);
  std::vector<std::string> names;
  sched::Grant total;
  for (const sched::Grant& grant : placement.grants) {
    const Node& node = state.inventory.nodes[grant.node];
    *status.add_shares() =
        ShareOf(*node.config, grant, state.ledger->Assign(grant, shape.rights.reservation));
    run.add_incarnations(node.record.incarnation());
    job.nodes.push_back(grant.node);
    names.push_back(node.name());
    total.tasks += grant.tasks;
    total.cpus += grant.cpus;
  }
  status.set_nodes(FoldHostlist(names));
  status.set_node_count(names.size());
  status.set_cpus(total.cpus);
  status.set_tasks(total.tasks);

  status.set_batch_host(names.front());
  if (!job.spec->batch_constraint().empty()) {
    const auto hosts = ParseConstraint(state.inventory, job.spec->batch_constraint());
    const auto host = std::ranges::find_if(job.nodes, [&](NodeIndex node) {
      return hosts.ok() && hosts->front().eligible.Contains(node);
    });
    if (host != job.nodes.end()) status.set_batch_host(state.inventory.nodes[*host].name());
  }

  *status.mutable_allocated_tres() = TresOf(state, state.inventory.partitions[shape.partition],
                                            placement.grants, job.spec->licenses());
}

void SyncHolds(State& state, Job& job) {
  Recount(state, job);
  const Hold common = CommonHold(state, job);
  for (int i = 0; i < job.status.shares_size(); ++i) {
    if (job.nodes[i] == kNoNode) continue;
    std::optional<Hold> hold;
    if (!job.status.shares(i).released()) FillFromShare(state, job, i, hold.emplace(common));
    Replace(*state.ledger, job.nodes[i], job.id, std::move(hold));
  }
  const Result<std::vector<sched::LicenseNeed>> licenses =
      ParseLicenses(state.inventory, job.spec->licenses());
  if (!licenses.ok()) return;
  for (const sched::LicenseNeed& need : *licenses) {
    const Hold hold{
        .tenant = {.job = job.id, .rights = {.reservation = common.tenant.rights.reservation}},
        .taken = Resources::Licenses(need.count),
        .end = common.end};
    Replace(*state.ledger, need.pool, job.id, job.IsDone() ? std::nullopt : std::optional(hold));
  }
}

void RestoreHolds(State& state, Job& job) {
  job.nodes.clear();
  for (const v1::NodeShare& share : job.status.shares()) {
    job.nodes.push_back(state.inventory.FindNode(share.node()).value_or(kNoNode));
  }
  if (!job.IsPending() && !job.IsDone()) SyncHolds(state, job);
}

std::optional<int> HeldShare(const Job& job, NodeIndex node) {
  const auto position = static_cast<int>(std::ranges::find(job.nodes, node) - job.nodes.begin());
  if (position == job.status.shares_size() || job.status.shares(position).released())
    return std::nullopt;
  return position;
}

}  // namespace sluice::core
