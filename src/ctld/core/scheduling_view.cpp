#include "ctld/core/scheduling_view.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/priority.h"
#include "ctld/core/reservation_access.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using sched::Resources;

constexpr int kLooksPerPage = 2000;

void AddPriorities(const State& state, const JobFilter& filter, const Job& job,
                   v1::PriorityPage& page) {
  const auto& wanted = filter.message().partitions();
  for (const std::string_view name : SplitList(job.spec->partition())) {
    const Partition* partition = state.inventory.FindPartition(name);
    if (partition == nullptr || (!wanted.empty() && std::ranges::count(wanted, name) == 0))
      continue;
    v1::PriorityPage::Entry& entry = *page.add_entries();
    entry.set_job_id(Raw(job.id));
    entry.set_partition(partition->name());
    *entry.mutable_user() = job.spec->user();
    *entry.mutable_account() = job.spec->account();
    *entry.mutable_qos() = job.spec->qos();
    entry.set_priority(PriorityOf(state, job, *partition));
    entry.set_site(job.notes.site_factor());
    entry.set_nice(static_cast<int32_t>(job.spec->nice() - job.notes.priority_shift()));
    // A priority that an operator has set is made of nothing.
    if (job.spec->priority() > 0) continue;
    const PriorityFactors factors = FactorsOf(state, job, *partition);
    v1::PriorityFactors& out = *entry.mutable_factors();
    out.set_age(factors.age);
    out.set_association(factors.association);
    out.set_fair_share(factors.fair_share);
    out.set_qos(factors.qos);
    out.set_job_size(factors.job_size);
    out.set_partition(factors.partition);
    out.mutable_tres()->insert(factors.tres.begin(), factors.tres.end());
  }
}

}  // namespace

v1::Reservation DescribeReservation(const State& state, const Reservation& reservation) {
  v1::Reservation out = reservation.stated();
  out.set_start_time(ToUnix(reservation.window().begin));
  out.set_end_time(ToUnix(reservation.window().end));
  if (reservation.Has(v1::RESERVATION_TIME_FLOAT)) {
    out.set_start_time(ToUnix(state.now) + reservation.stated().start_time());
    out.set_end_time(ToUnix(state.now) + reservation.stated().end_time());
  }
  out.set_active(reservation.active);
  out.set_node_count(reservation.nodes.size());
  for (const NodeIndex node : reservation.nodes) {
    const sched::NodeType& type = state.ledger->TypeOf(node);
    const auto part = reservation.claim.parts.find(node);
    const size_t cpus =
        part == reservation.claim.parts.end() ? type.cpus : part->second.cpus.size();
    out.set_core_count(out.core_count() + cpus / type.threads_per_core);
    AddTres(*out.mutable_tres(), "cpu", static_cast<int64_t>(cpus));
  }
  for (const v1::Reservation::Part& part : reservation.stated().parts()) {
    for (const v1::GresShare& gres : part.gres())
      AddGresTres(state.settings(), {gres.name(), gres.type(), gres.count()}, *out.mutable_tres());
  }
  AddLicenseTres(state.settings(), state.inventory, out.licenses(), *out.mutable_tres());
  return out;
}

Result<v1::ReservationList> ListReservations(const State& state, const Caller& caller,
                                             const v1::Empty& /*request*/) {
  const bool only_own = !caller.is_operator && state.settings().private_data.Has("reservations");
  v1::ReservationList list;
  for (const Reservation& reservation : state.reservations) {
    if (only_own && !AdmitsUser(reservation, caller.user, caller.groups)) continue;
    *list.add_reservations() = DescribeReservation(state, reservation);
  }
  return list;
}

Result<v1::LicenseList> ListLicenses(const State& state, const Caller& /*caller*/,
                                     const v1::Empty& /*request*/) {
  v1::LicenseList list;
  for (const auto& [name, pool] : state.inventory.licenses) {
    v1::LicenseList::License& out = *list.add_licenses();
    out.set_name(name);
    out.set_total(pool.total);
    out.set_used(pool.total - state.ledger->node(pool.index).free[Resources::kMemory]);
    for (const Reservation& reservation : state.reservations) {
      const auto part = reservation.claim.parts.find(pool.index);
      if (reservation.active && part != reservation.claim.parts.end())
        out.set_reserved(out.reserved() + part->second.amount[Resources::kMemory]);
    }
  }
  return list;
}

Result<v1::Topology> GetTopology(const State& state, const Caller& /*caller*/,
                                 const v1::Empty& /*request*/) {
  v1::Topology topology;
  for (size_t i = 0; i < state.switches.size(); ++i) {
    const SwitchConfig& config = state.config->switches[i];
    v1::Topology::Switch& out = *topology.add_switches();
    out.set_name(config.name);
    out.set_level(state.switches[i].level);
    out.set_link_speed(config.link_speed);
    out.set_nodes(state.inventory.Fold(state.switches[i].nodes));
    out.set_switches(FoldHostlist(config.switches));
  }
  return topology;
}

std::optional<JobId> FillPriorityPage(const State& state, const Caller& caller,
                                      const JobFilter& filter, JobId next, v1::PriorityPage& page) {
  const PrioritySettings& settings = state.settings().priority;
  page.set_multifactor(settings.multifactor);
  if (!settings.multifactor) return std::nullopt;
  v1::PriorityFactors& weights = *page.mutable_weights();
  weights.set_age(settings.weight_age);
  weights.set_association(settings.weight_assoc);
  weights.set_fair_share(settings.weight_fair_share);
  weights.set_job_size(settings.weight_job_size);
  weights.set_partition(settings.weight_partition);
  weights.set_qos(settings.weight_qos);
  weights.mutable_tres()->insert(settings.weight_tres.begin(), settings.weight_tres.end());

  const bool is_private = state.settings().private_data.Has("jobs");
  int looks = 0;
  for (auto entry = state.jobs.lower_bound(next); entry != state.jobs.end(); ++entry) {
    const Job& job = entry->second;
    if (++looks > kLooksPerPage) return job.id;
    const int64_t eligible = job.status.eligible_time();
    if (!job.IsPending() || eligible == 0 || eligible > ToUnix(state.now) ||
        (is_private && !caller.MayActOn(job)) || !filter.Matches(*job.spec, job.status)) {
      continue;
    }
    if (v1::JobStatus status = job.status; filter.Narrow(job.id, status))
      AddPriorities(state, filter, job, page);
  }
  return std::nullopt;
}

}  // namespace sluice::core
