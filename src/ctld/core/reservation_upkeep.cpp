#include "ctld/core/reservation_upkeep.h"

#include "common/base/strings.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/journal.h"
#include "ctld/core/queueing.h"
#include "ctld/core/reservation_access.h"
#include "ctld/core/reservation_nodes.h"

namespace sluice::core {
namespace {

// How often one with TIME_FLOAT moves. In between it lags, which only makes it stricter.
constexpr Duration kFloatStep{20};

void Save(State& state, const Reservation& reservation) {
  state.Save(RecordKind::kReservation, reservation.name(), reservation.record);
}

Time PurgeTime(const Reservation& reservation) {
  if (!reservation.active || !reservation.Has(v1::RESERVATION_PURGE_COMP)) return sched::kNever;
  return std::max(reservation.window().begin, FromUnix(reservation.record.last_use_time())) +
         Duration{reservation.stated().purge_seconds()};
}

Time NextWake(const Reservation& reservation) {
  const sched::Interval window = reservation.window();
  if (reservation.Has(v1::RESERVATION_TIME_FLOAT))
    return window.begin - Duration{reservation.stated().start_time()} + kFloatStep;
  return reservation.active ? std::min(window.end, PurgeTime(reservation)) : window.begin;
}

void Publish(State& state) {
  std::vector<sched::Reservation> claims;
  Time wake = sched::kNever;
  for (const Reservation& reservation : state.reservations) {
    claims.push_back(reservation.claim);
    wake = std::min(wake, NextWake(reservation));
  }
  state.ledger->SetReservations(std::move(claims));
  if (state.planner) state.planner->Invalidate();
  state.SetTimer(Timer::Kind::kReservations, 0, state.reservation_wake, wake);
}

bool Names(const Job& job, const std::string& name) {
  return !job.HasEnded() && !job.status.reservation().empty() &&
         ListContains(job.status.reservation(), name);
}

// `was_magnetic`: jobs that do not name it may have entries for it.
void RefreshQueue(State& state, const Reservation& reservation, bool was_magnetic) {
  const bool any_job = was_magnetic || reservation.Has(v1::RESERVATION_MAGNETIC);
  for (auto& [id, job] : state.jobs) {
    if (job.IsPending() && (any_job || Names(job, reservation.name()))) Enqueue(state, job);
  }
}

void Change(State& state, Reservation& reservation, bool was_magnetic = false) {
  Derive(state.inventory, state.now, reservation);
  Save(state, reservation);
  RecordReservation(state, reservation);
  Publish(state);
  RefreshQueue(state, reservation, was_magnetic);
}

void Wake(State& state, Reservation& reservation) {
  if (reservation.Has(v1::RESERVATION_TIME_FLOAT)) {
    Derive(state.inventory, state.now, reservation);
    return;
  }
  bool over = reservation.window().end <= state.now;
  if (!over && PurgeTime(reservation) <= state.now) {
    over = FirstJobIn(state, reservation) == nullptr;
    reservation.record.set_last_use_time(ToUnix(state.now));
  }
  if (over && !reservation.Recurs()) {
    state.Log("reservation {} is over", reservation.name());
    return RemoveReservation(state, std::string(reservation.name()));
  }
  if (over) AdvancePast(std::max(state.now, reservation.window().end), reservation);
  Change(state, reservation);
}

}  // namespace

void PutReservation(State& state, Reservation reservation) {
  Reservation* place = state.FindReservation(reservation.name());
  if (place == nullptr) {
    state.last_reservation = reservation.record.id();
    records::Counter counter;
    counter.set_last(state.last_reservation);
    state.Save(RecordKind::kCounter, "reservation", counter);
    place = &state.reservations.emplace_back();
  }
  const Reservation old = std::exchange(*place, std::move(reservation));
  Change(state, *place, old.Has(v1::RESERVATION_MAGNETIC));
  // One that is skipped ends its jobs when the occurrence that they started in would have ended.
  if (old.active && place->window().begin > state.now) return;
  for (auto& [id, job] : state.jobs) {
    if (job.IsActive() && Names(job, place->name()))
      SetReservationEnd(state, job, EndOfJobsIn(state.settings(), *place));
  }
}

void RemoveReservation(State& state, const std::string& name) {
  const auto place = std::ranges::find(state.reservations, name, &Reservation::name);
  const Reservation gone = std::move(*place);
  state.reservations.erase(place);
  state.Erase(RecordKind::kReservation, name);
  RecordEndOfReservation(state, gone);
  Publish(state);
  for (auto& [id, job] : state.jobs) {
    if (!job.IsPending() || !Names(job, name)) continue;
    std::vector<std::string_view> others = SplitList(job.spec->reservation());
    std::erase(others, name);
    v1::JobSpec spec = job.spec->Unpack();
    spec.set_reservation(Join(others));
    job.status.set_reservation(spec.reservation());
    if (others.empty() && !gone.Has(v1::RESERVATION_NO_HOLD_JOBS_AFTER))
      HoldJob(job, v1::JobStatus::HOLD_USER, "ReservationDeleted");
    job.spec = state.specs.Share(spec);
    state.Touch(job);
    Enqueue(state, job);
  }
  RefreshQueue(state, gone, false);
}

void InstallReservations(State& state) {
  std::ranges::sort(state.reservations, {}, &Reservation::id);
  for (Reservation& reservation : state.reservations) {
    v1::Reservation& stated = reservation.stated();
    const Partition* partition = state.inventory.FindPartition(stated.partition());
    if (partition != nullptr && reservation.Has(v1::RESERVATION_PART_NODES) &&
        reservation.record.node_count() == 0 && stated.parts().empty() &&
        stated.features().empty() && stated.nodes() != partition->spec.nodes()) {
      stated.set_nodes(partition->spec.nodes());
      Save(state, reservation);
    }
    Derive(state.inventory, state.now, reservation);
  }
  Publish(state);
}

void WakeReservations(State& state) {
  std::vector<std::string> due;
  for (const Reservation& reservation : state.reservations) {
    if (NextWake(reservation) <= state.now) due.push_back(reservation.name());
  }
  for (const std::string& name : due) Wake(state, *state.FindReservation(name));
  Publish(state);
}

void ReplaceReservedNodes(State& state) {
  for (Reservation& reservation : state.reservations) {
    if (!ReplaceNodes(state, reservation)) continue;
    state.Log("reservation {} now has {}", reservation.name(), reservation.stated().nodes());
    Change(state, reservation);
  }
}

const Job* FirstJobIn(const State& state, const Reservation& reservation) {
  for (const auto& [id, job] : state.jobs) {
    if (Names(job, reservation.name())) return &job;
  }
  return nullptr;
}

void NoteReservationUse(State& state, const JobRecord& job) {
  for (const std::string_view name : SplitList(job.status.reservation())) {
    Reservation* reservation = state.FindReservation(name);
    if (reservation == nullptr || !reservation->Has(v1::RESERVATION_PURGE_COMP)) continue;
    reservation->record.set_last_use_time(ToUnix(state.now));
    Save(state, *reservation);
  }
}

}  // namespace sluice::core
