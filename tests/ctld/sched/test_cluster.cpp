#include "tests/ctld/sched/test_cluster.h"

namespace sluice::sched {

TestCluster::TestCluster(Site site)
    : site(std::move(site)),
      ledger(this->site.nodes, this->site.licenses),
      planner(ledger, FullPolicy()) {
  for (NodeIndex node = 0; node < ledger.node_count(); ++node) ledger.SetUsable(node, true);
}

Policy TestCluster::FullPolicy() const {
  Policy policy = site.policy;
  for (const TestPartition& partition : site.partitions) {
    policy.partitions.push_back(Nodes(partition.nodes));
  }
  return policy;
}

NodeSet TestCluster::Nodes(const std::vector<NodeIndex>& members) const {
  NodeSet set(site.nodes.size());
  for (const NodeIndex node : members) set.Add(node);
  if (members.empty()) {
    for (const auto& [weight, nodes] : ledger.by_weight()) set |= nodes;
  }
  return set;
}

JobId TestCluster::Submit(const Ask& ask) {
  const JobId job{++last_job_};
  for (const Way& way : ask.ways) {
    const TestPartition& partition = site.partitions[way.partition];
    Shape shape{way.partition, ask.layout, ask.rights, Nodes(partition.nodes) & Nodes(way.nodes)};
    shape.rights.preempt_rank = partition.tier;
    if (!ask.required.empty()) {
      shape.quotas.push_back({Nodes(ask.required), static_cast<uint32_t>(ask.required.size())});
    }
    const bool reserved = ask.rights.reservation != ReservationId::kNone;
    const Rank rank{.precedence = Rank::Precedence(reserved, partition.tier, ask.priority),
                    .submission = job,
                    .job = job,
                    .alternative = static_cast<uint32_t>(waiting_[job].size())};
    planner.queue().Add(
        {.rank = rank,
         .copies = ask.copies,
         .request = {&*shapes_.insert(std::move(shape)).first, ask.memory, ask.length},
         .min_length = ask.min_length > Duration{0} ? ask.min_length : ask.length,
         .opportunistic = way.opportunistic,
         .has_siblings = ask.ways.size() > 1});
    waiting_[job].push_back(rank);
  }
  return job;
}

void TestCluster::Cancel(JobId job) {
  planner.Withdraw(job);
  for (const Rank& rank : waiting_.at(job)) planner.queue().Remove(rank);
  waiting_.erase(job);
}

void TestCluster::Finish(JobId job) {
  const Started& started = running.at(job);
  for (const Grant& grant : started.placement.grants) ledger.Remove(grant.node, job);
  for (const LicenseNeed& need : started.shape.layout.licenses) ledger.Remove(need.pool, job);
  running.erase(job);
  planner.Invalidate();
}

void TestCluster::SetReservations(std::vector<Reservation> reservations) {
  ledger.SetReservations(std::move(reservations));
  planner.Invalidate();
}

void TestCluster::SetUsable(NodeIndex node, bool usable) {
  ledger.SetUsable(node, usable);
  planner.Invalidate();
}

void TestCluster::AdvanceTo(Time time) {
  now = time;
  std::vector<JobId> over;
  for (const auto& [id, job] : running) {
    if (job.placement.window.end <= now || job.state == Hold::State::kLeaving) over.push_back(id);
  }
  for (const JobId job : over) Finish(job);
  if (!ledger.reservations().empty()) planner.Invalidate();
}

int TestCluster::Schedule(uint64_t slice) {
  int slices = 0;
  for (; planner.HasWork(); ++slices) planner.Run(now, *this, slice);
  return slices;
}

void TestCluster::ResumeYielding() {
  for (auto& [id, job] : running) {
    const auto is_free = [this, &job = job](const Grant& grant) {
      return ledger.CanResume(grant.node, job.id);
    };
    if (job.state == Hold::State::kYielding && std::ranges::all_of(job.placement.grants, is_free)) {
      SetState(job, Hold::State::kRunning);
    }
  }
}

void TestCluster::Start(const Entry& entry, const Placement& placement, bool backfilled) {
  const JobId origin = entry.rank.job;
  const JobId id = entry.copies > 1 ? JobId{++last_task_} : origin;
  Started job{id, origin, *entry.request.shape, placement};
  if (on_start) on_start(entry, job);
  journal.push_back(
      fmt::format("{} starts {}{}", origin, Describe(placement), backfilled ? " backfilled" : ""));

  const Rights& rights = job.shape.rights;
  const Tenant tenant{id, rights, site.partitions[job.shape.partition].preemptible, now,
                      static_cast<uint32_t>(placement.grants.size())};
  for (const Grant& grant : placement.grants) {
    ledger.Add(grant.node, {tenant, grant.taken, ledger.Assign(grant, rights.reservation),
                            placement.window.end});
  }
  for (const LicenseNeed& need : job.shape.layout.licenses) {
    ledger.Add(need.pool, {.tenant = {.job = id, .rights = {.reservation = rights.reservation}},
                           .taken = Resources::Licenses(need.count),
                           .end = placement.window.end});
  }
  running.emplace(id, std::move(job));
  if (id == origin) return Cancel(origin);
  for (const Rank& rank : waiting_.at(origin)) --planner.queue().Find(rank)->copies;
}

void TestCluster::Preempt(JobId victim, JobId by) {
  Started& job = running.at(victim);
  const bool suspend =
      site.partitions[job.shape.partition].preemptible == Preemptible::kBySuspending;
  SetState(job, suspend ? Hold::State::kYielding : Hold::State::kLeaving);
  victims.push_back(victim);
  journal.push_back(fmt::format("{} preempts {}", by, victim));
}

void TestCluster::SetState(Started& job, Hold::State state) {
  job.state = state;
  job.was_suspended |= state == Hold::State::kYielding;
  for (const Grant& grant : job.placement.grants) {
    Hold hold = ledger.Remove(grant.node, job.id);
    hold.state = state;
    if (state == Hold::State::kLeaving) hold.end = now;
    ledger.Add(grant.node, std::move(hold));
  }
  planner.Invalidate();
}

bool TestCluster::IsRunning(JobId job) const {
  const auto found = running.find(job);
  return found != running.end() && found->second.state == Hold::State::kRunning;
}

Wait TestCluster::WaitOf(JobId job) const {
  return planner.queue().Find(waiting_.at(job).front())->wait;
}

Time TestCluster::PlannedStart(JobId job) const {
  const Planner::Place* place = planner.PlaceOf(job);
  return place == nullptr ? kNever : place->placement.window.begin;
}

std::vector<NodeIndex> TestCluster::NodesOf(JobId job) const {
  std::vector<NodeIndex> nodes;
  if (!running.contains(job)) return nodes;
  for (const Grant& grant : running.at(job).placement.grants) nodes.push_back(grant.node);
  return nodes;
}

std::string Describe(const Placement& placement) {
  std::string text = fmt::format("+{}..+{}", (placement.window.begin - kEpoch).count(),
                                 (placement.window.end - kEpoch).count());
  for (const Grant& grant : placement.grants)
    text += fmt::format(" n{}:{}", grant.node, grant.cpus);
  return text;
}

}  // namespace sluice::sched
