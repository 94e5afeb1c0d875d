#include "ctld/core/reservation_admin.h"

#include <ranges>

#include "common/base/strings.h"
#include "ctld/core/reservation_access.h"
#include "ctld/core/reservation_nodes.h"
#include "ctld/core/reservation_request.h"
#include "ctld/core/reservation_upkeep.h"
#include "ctld/core/scheduling_view.h"

namespace sluice::core {
namespace {

Status Revise(const State& state, const v1::ReservationRequest& request, const Reservation* before,
              Reservation& reservation) {
  ASSIGN_OR_RETURN(const bool select, ApplyRequest(state, request, before == nullptr, reservation));
  Derive(state.inventory, state.now, reservation);
  if (select) return SelectResources(state, before, reservation);
  // What it shares with others by an earlier decision must not keep it from being shortened.
  const bool within_old =
      reservation.claim.windows.size() <= before->claim.windows.size() && !request.has_licenses() &&
      std::ranges::equal(
          reservation.claim.windows,
          before->claim.windows | std::views::take(reservation.claim.windows.size()),
          [](sched::Interval own, sched::Interval old) { return own.Within(old) == own; });
  if (within_old && request.removed_flags().empty()) return {};
  Status kept = CheckResources(state, before, reservation);
  if (kept.ok() || reservation.Has(v1::RESERVATION_SPEC_NODES) || reservation.active ||
      reservation.Has(v1::RESERVATION_STATIC_ALLOC)) {
    return kept;
  }
  return SelectResources(state, before, reservation);
}

// After the first of those that it is for.
std::string DefaultName(const State& state, const Reservation& reservation) {
  const v1::Reservation& stated = reservation.stated();
  const std::string owners =
      fmt::format("{},{},{},resv", stated.accounts(), stated.users(), stated.groups());
  std::string_view first = SplitList(owners).front();
  if (first.starts_with('-')) first.remove_prefix(1);
  for (uint32_t number = reservation.record.id();; ++number) {
    std::string name = fmt::format("{}_{}", first, number);
    if (state.FindReservation(name) == nullptr) return name;
  }
}

Result<Reservation*> Find(State& state, const std::string& name) {
  Reservation* reservation = state.FindReservation(name);
  if (reservation != nullptr) return reservation;
  return Refusal(Error::kInvalidReservation).Hint("`sinfo -T` lists the reservations");
}

}  // namespace

Result<v1::Reservation> CreateReservation(State& state, const Caller& caller,
                                          const v1::ReservationRequest& request) {
  if (!caller.is_operator) return Refusal(Error::kInvalidUser);
  if (state.FindReservation(request.name()) != nullptr)
    return Refusal(Error::kDuplicateReservation);
  if (std::ranges::any_of(request.name(), [](unsigned char c) { return c <= ' ' || c == ','; }))
    return Refusal(Error::kInvalidReservation).Hint("a reservation's name is one word");

  Reservation reservation{.nodes = state.inventory.NoNodes()};
  reservation.record.set_id(state.last_reservation + 1);
  reservation.record.set_last_use_time(ToUnix(state.now));
  RETURN_IF_REFUSED(Revise(state, request, nullptr, reservation));
  reservation.stated().set_name(request.name().empty() ? DefaultName(state, reservation)
                                                       : request.name());
  state.Log("{} created reservation {}", caller.user, reservation.name());
  v1::Reservation shown = DescribeReservation(state, reservation);
  PutReservation(state, std::move(reservation));
  return shown;
}

Result<v1::Reservation> UpdateReservation(State& state, const Caller& caller,
                                          const v1::ReservationRequest& request) {
  if (!caller.is_operator) return Refusal(Error::kInvalidUser);
  ASSIGN_OR_RETURN(const Reservation* before, Find(state, request.name()));
  Reservation reservation = *before;
  RETURN_IF_REFUSED(Revise(state, request, before, reservation));
  state.Log("{} changed reservation {}", caller.user, reservation.name());
  v1::Reservation shown = DescribeReservation(state, reservation);
  PutReservation(state, std::move(reservation));
  return shown;
}

Status DeleteReservation(State& state, const Caller& caller,
                         const v1::ReservationRequest& request) {
  const Reservation* own = state.FindReservation(request.name());
  const bool permitted = own != nullptr && own->Has(v1::RESERVATION_USER_DELETE) &&
                         !(own->stated().users().empty() && own->stated().groups().empty()) &&
                         AdmitsUser(*own, caller.user, caller.groups);
  if (!caller.is_operator && !permitted) return Refusal(Error::kInvalidUser);
  ASSIGN_OR_RETURN(const Reservation* reservation, Find(state, request.name()));
  if (const Job* job = FirstJobIn(state, *reservation))
    return Refusal(Error::kReservationInUse).Hint("job {} has it", Label(*job));
  state.Log("{} deleted reservation {}", caller.user, request.name());
  RemoveReservation(state, request.name());
  return {};
}

}  // namespace sluice::core
