#include "ctld/core/journal.h"

#include "common/base/strings.h"
#include "ctld/core/accounting.h"
#include "ctld/core/scheduling_view.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

constexpr size_t kMaxAmendment = 4095;

v1::JournalEntry& Replace(State& state, std::string subject) {
  v1::JournalEntry& entry =
      state.effects.changes.journal.emplace_back(JournalChange{std::move(subject), state.now})
          .entry;
  entry.set_start_time(ToUnix(state.now));
  return entry;
}

std::string SubjectOf(const Node& node) { return "node " + node.name(); }
std::string SubjectOf(const Reservation& reservation) {
  return fmt::format("reservation {}", reservation.record.id());
}

void Amend(const v1::AmendRequest& request, JobRecord& job) {
  v1::JobSpec spec = job.spec->Unpack();
  if (request.has_comment()) spec.set_comment(request.comment());
  if (request.has_extra()) spec.set_extra(request.extra());
  if (request.has_wckey()) spec.set_wckey(ToLower(request.wckey()));
  job.spec = std::make_shared<const PackedSpec>(spec);
  if (request.has_admin_comment()) job.status.set_admin_comment(request.admin_comment());
  if (request.has_system_comment()) job.status.set_system_comment(request.system_comment());
  if (!request.has_derived_exit()) return;
  job.status.mutable_derived_exit()->set_code(static_cast<int>(request.derived_exit() >> 8 & 0xff));
  job.status.mutable_derived_exit()->set_signal(static_cast<int>(request.derived_exit() & 0xff));
}

}  // namespace

void RecordNodeState(State& state, const Node& node) {
  v1::JournalEntry& entry = Replace(state, SubjectOf(node));
  if (node.InService()) return;
  const records::NodeRecord& record = node.record;
  v1::JournalEntry::NodeEvent& event = *entry.mutable_node();
  event.set_node(node.name());
  event.set_state(record.future() ? "FUTURE"
                  : record.down() ? "DOWN"
                  : record.fail() ? "FAIL"
                                  : "DRAIN");
  event.set_reason(record.reason());
  event.set_reason_uid(record.reason_uid());
  const NodeConfig& config = *node.config;
  TresList& tres = *event.mutable_tres();
  AddTres(tres, "cpu", config.hardware.cpus());
  AddTres(tres, "mem", config.hardware.memory());
  AddTres(tres, "node", 1);
  AddTres(tres, "billing", config.hardware.cpus());
  for (const GresConfig& gres : config.gres)
    AddGresTres(state.settings(), {gres.name, gres.type, gres.count}, tres);
}

void RecordClusterSize(State& state) {
  v1::JournalEntry::ClusterEvent& event = *Replace(state, "cluster").mutable_cluster();
  event.set_nodes(state.inventory.Fold(state.inventory.all));
  for (const auto& [name, total] : state.accounting->tres)
    AddTres(*event.mutable_tres(), name, total);
}

void RecordReservation(State& state, const Reservation& reservation) {
  if (reservation.Has(v1::RESERVATION_TIME_FLOAT)) return;
  v1::JournalEntry& entry = Replace(state, SubjectOf(reservation));
  v1::Reservation& shown = *entry.mutable_reservation() = DescribeReservation(state, reservation);
  shown.clear_active();
  entry.set_start_time(std::max(shown.start_time(), ToUnix(state.now)));
  entry.set_end_time(shown.end_time());
}

void RecordEndOfNode(State& state, const Node& node) { Replace(state, SubjectOf(node)); }

void RecordEndOfReservation(State& state, const Reservation& reservation) {
  Replace(state, SubjectOf(reservation));
}

void AskForPurge(State& state) {
  const Settings& settings = state.settings();
  const std::chrono::days age{settings.slurmctld_parameters.Number("purge_after_days", 0)};
  // A job that is still in the queue can be requeued, and then needs its script.
  if (age.count() == 0 || settings.min_job_age == Duration{0}) return;
  state.effects.changes.purge_before = state.now - std::max<Duration>(age, settings.min_job_age);
}

Result<v1::AmendReply> AmendJob(State& state, const Caller& caller, const v1::AmendRequest& request,
                                JobRecord stored) {
  Job* present = state.FindJob(stored.id);
  JobRecord& job = present != nullptr ? *present : stored;
  const bool for_operators =
      request.has_admin_comment() || request.has_system_comment() || request.has_wckey();
  if (!caller.is_operator && (for_operators || caller.uid != job.spec->uid()))
    return Refusal(Error::kAccessDenied);
  if (!job.IsDone())
    return Refusal(Error::kDisabled).Hint("the job has not ended; `scontrol update` changes it");
  if (request.ByteSizeLong() > kMaxAmendment)
    return Refusal(Error::kPathTooLong).Hint("the texts may have {} bytes together", kMaxAmendment);
  v1::AmendReply reply;
  reply.set_submit_time(job.status.submit_time());
  if (request.dry_run()) return reply;
  Amend(request, job);
  present != nullptr ? state.Touch(*present) : state.effects.changes.jobs.push_back(job);
  return reply;
}

}  // namespace sluice::core
