#include "ctld/core/reservation_access.h"

#include "common/base/strings.h"
#include "ctld/core/accounting.h"

namespace sluice::core {
namespace {

bool Admits(const State& state, const Reservation& reservation, const v1::JobSpec& spec,
            const Partition& partition) {
  const v1::Reservation& stated = reservation.stated();
  const auto groups = state.groups_of_user.find(spec.uid());
  return AdmitsUser(
             reservation, spec.user(),
             groups == state.groups_of_user.end() ? std::vector<std::string>{} : groups->second) &&
         PassesList(stated.accounts(), BookOf(state).Lineage(spec.account())) &&
         PassesList(stated.qos(), {spec.qos().empty() ? "normal" : spec.qos()}) &&
         PassesList(stated.allowed_partitions(), {partition.name()});
}

}  // namespace

bool AdmitsUser(const Reservation& reservation, const std::string& user,
                const std::vector<std::string>& groups) {
  return PassesList(reservation.stated().users(), {user}) &&
         PassesList(reservation.stated().groups(), groups);
}

Result<std::vector<const Reservation*>> NamedReservations(const State& state,
                                                          const v1::JobSpec& spec,
                                                          const Partition& partition) {
  const bool is_operator = spec.uid() == 0 || spec.uid() == state.slurm_uid;
  const std::vector<std::string_view> names = SplitList(spec.reservation());
  std::vector<const Reservation*> usable;
  for (const std::string_view name : names) {
    const Reservation* reservation = state.FindReservation(name);
    if (reservation == nullptr) {
      return Refusal(Error::kInvalidReservation)
          .Hint("there is no reservation {}; `sinfo -T` lists them", name);
    }
    if (reservation->Has(v1::RESERVATION_TIME_FLOAT)) {
      return Refusal(Error::kReservationNotUsable)
          .Hint("{} has TIME_FLOAT, so it only keeps long jobs off its nodes", name);
    }
    if (is_operator || Admits(state, *reservation, spec, partition)) usable.push_back(reservation);
  }
  if (usable.empty() && !names.empty()) {
    return Refusal(Error::kReservationDenied)
        .Hint("`scontrol show reservation {}` shows who may use it", names.front());
  }
  return usable;
}

std::vector<const Reservation*> AttractingReservations(const State& state, const v1::JobSpec& spec,
                                                       const Partition& partition,
                                                       Duration length) {
  std::vector<const Reservation*> attracting;
  for (const Reservation& reservation : state.reservations) {
    if (reservation.active && reservation.Has(v1::RESERVATION_MAGNETIC) &&
        (reservation.Has(v1::RESERVATION_FLEX) || state.now + length <= reservation.window().end) &&
        Admits(state, reservation, spec, partition)) {
      attracting.push_back(&reservation);
    }
  }
  return attracting;
}

int64_t EndOfJobsIn(const Settings& settings, const Reservation& reservation) {
  if (reservation.Has(v1::RESERVATION_FLEX) || settings.resv_over_run == kUnlimited) return 0;
  return ToUnix(reservation.window().end + Minutes{settings.resv_over_run});
}

}  // namespace sluice::core
