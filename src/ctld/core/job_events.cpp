#include "ctld/core/job_events.h"

#include "ctld/core/targets.h"

namespace sluice::core {

v1::JobEvent EventOf(const JobRecord& job, Time now) {
  v1::JobEvent event;
  event.set_time(ToUnix(now));
  event.mutable_job()->set_id(Raw(job.id));
  v1::JobSpec& spec = *event.mutable_job()->mutable_spec();
  *spec.mutable_name() = job.spec->name();
  spec.set_uid(job.spec->uid());
  spec.set_gid(job.spec->gid());
  *spec.mutable_user() = job.spec->user();
  if (!job.spec->account().empty()) *spec.mutable_account() = job.spec->account();
  if (!job.spec->qos().empty()) *spec.mutable_qos() = job.spec->qos();
  if (!job.spec->wckey().empty()) *spec.mutable_wckey() = job.spec->wckey();
  const v1::JobStatus& from = job.status;
  v1::JobStatus& status = *event.mutable_job()->mutable_status();
  status.set_state(from.state());
  status.set_completing(from.completing());
  status.set_reason(from.reason());
  status.set_restarts(from.restarts());
  status.set_partition(from.partition());
  status.set_reservation(from.reservation());
  status.set_nodes(from.nodes());
  if (from.has_array()) *status.mutable_array() = from.array();
  if (from.has_het()) *status.mutable_het() = from.het();
  if (from.has_exit()) *status.mutable_exit() = from.exit();
  return event;
}

void SetOutcome(const Fate& fate, v1::JobEvent& event) {
  event.mutable_outcome()->set_state(fate.state);
  *event.mutable_outcome()->mutable_exit() = fate.exit;
}

v1::JobEvent& Announce(State& state, const JobRecord& job) {
  state.effects.changes.last_event = ++state.last_event;
  return *state.effects.changes.events.add_events() = EventOf(job, state.now);
}

std::vector<v1::JobEvent> PresentEvents(const State& state, const JobFilter::Reference& reference) {
  std::vector<v1::JobEvent> events;
  const Array* array = nullptr;
  for (const JobId id : RecordsOf(state, reference)) {
    const Job& job = state.jobs.at(id);
    events.push_back(EventOf(job, state.now));
    if (job.InArray()) {
      array = &state.arrays.at(job.SubmissionId());
    } else if (job.IsDone()) {
      Fate fate;
      fate.Add(job.status);
      SetOutcome(fate, events.back());
    }
  }
  if (array != nullptr && array->IsDone()) SetOutcome(array->fate, events.back());
  return events;
}

void CountStart(State& state, const Job& job) {
  ++state.counts.started;
  if (!job.status.backfilled()) return;
  ++state.counts.backfilled;
  if (job.status.has_het()) ++state.counts.backfilled_components;
}

void CountEnd(State& state, const Job& job) {
  JobCounts& counts = state.counts;
  counts.leftover_processes += job.status.leftover_processes();
  if (job.notes.run().requeue()) return;
  const v1::JobState outcome = job.status.state();
  uint64_t& count = outcome == v1::JOB_COMPLETED   ? counts.completed
                    : outcome == v1::JOB_CANCELLED ? counts.cancelled
                                                   : counts.failed;
  count += std::max<uint64_t>(job.tasks.size(), 1);
}

}  // namespace sluice::core
