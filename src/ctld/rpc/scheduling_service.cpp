// The Scheduling service.
#include "common/base/strings.h"
#include "common/base/users.h"
#include "ctld/core/explanation.h"
#include "ctld/core/reservation_admin.h"
#include "ctld/core/scheduling_view.h"
#include "ctld/rpc/backend.h"

namespace sluice::rpc {
namespace {

Result<std::string> UserName(std::string_view name_or_id) {
  if (std::optional<User> user = FindUser(name_or_id)) return std::move(user->name);
  return Refusal(Error::kInvalidUser).Hint("there is no user {}", name_or_id);
}

Result<std::string> NameOfGroup(std::string_view name_or_id) {
  const std::optional<gid_t> gid = FindGroup(name_or_id);
  if (std::optional<std::string> name = gid ? GroupName(*gid) : std::nullopt) return *name;
  return Refusal(Error::kInvalidGroup).Hint("there is no group {}", name_or_id);
}

Status LookUpNames(v1::ListChange& change, Result<std::string> (*look_up)(std::string_view)) {
  std::vector<std::string> items;
  for (const std::string_view item : SplitList(change.items())) {
    const size_t sign = item.starts_with('-') || item.starts_with('+') ? 1 : 0;
    const Result<std::string> name = look_up(item.substr(sign));
    // Someone who has left can still be taken off a list.
    if (!name.ok() && change.operation() != v1::ListChange::REMOVE) return name.refusal();
    items.push_back(name.ok() ? std::string(item.substr(0, sign)) + *name : std::string(item));
  }
  change.set_items(Join(items));
  return {};
}

template <auto kFunction>
Status ServeReservation(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto change, request.Parse<v1::ReservationRequest>());
  if (change.has_users()) RETURN_IF_REFUSED(LookUpNames(*change.mutable_users(), &UserName));
  if (change.has_groups()) RETURN_IF_REFUSED(LookUpNames(*change.mutable_groups(), &NameOfGroup));
  backend.engine.Post([request, change = std::move(change)](Turn& turn) {
    Answer(turn, request.call, kFunction(turn.state(), request.caller, change));
  });
  return {};
}

void PrioritiesFrom(Backend& backend, const Request& request, const core::JobFilter& filter,
                    JobId first) {
  backend.engine.Post([&backend, request, filter, first](Turn& turn) {
    v1::PriorityPage page;
    const std::optional<JobId> next =
        core::FillPriorityPage(turn.state(), request.caller, filter, first, page);
    turn.Then([&backend, request, filter, next,
               bytes = page.SerializeAsString()](const Status& committed) {
      if (!committed.ok()) return request.call->Finish(committed);
      if (!next) return request.call->Reply(bytes);
      request.call->Write(bytes, [&backend, request, filter, next] {
        PrioritiesFrom(backend, request, filter, *next);
      });
    });
  });
}

Status ServePriorities(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(auto message, request.Parse<v1::JobFilter>());
  ASSIGN_OR_RETURN(const core::JobFilter filter, core::JobFilter::Create(std::move(message)));
  PrioritiesFrom(backend, request, filter, JobId{});
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Scheduling/ListReservations", &InCore<&core::ListReservations>},
    {"/sluice.v1.Scheduling/CreateReservation", &ServeReservation<&core::CreateReservation>},
    {"/sluice.v1.Scheduling/UpdateReservation", &ServeReservation<&core::UpdateReservation>},
    {"/sluice.v1.Scheduling/DeleteReservation", &InCore<&core::DeleteReservation>},
    {"/sluice.v1.Scheduling/ListLicenses", &InCore<&core::ListLicenses>},
    {"/sluice.v1.Scheduling/GetTopology", &InCore<&core::GetTopology>},
    {"/sluice.v1.Scheduling/ListPriorities", &ServePriorities},
    {"/sluice.v1.Scheduling/Explain", &InCore<&core::Explain>},
};

}  // namespace

std::span<const Method> SchedulingMethods() { return kMethods; }

}  // namespace sluice::rpc
