#include "noded/reception.h"

#include <climits>

#include "common/base/peer_address.h"
#include "noded/launch/step_plan.h"
#include "noded/ticket.h"

namespace sluice::node {

std::optional<Status> Reception::Receive(Guest& guest, const Site& site) {
  if (!welcome_) return std::nullopt;
  const Result<v1::Ticket> ticket = CheckTicket(
      guest.visit,
      {welcome_->ticket_key(), welcome_->store_id(), site.node.name, guest.uid, WallClock()});
  if (!ticket.ok()) return ticket.refusal();
  if (ticket->purpose() == v1::Ticket::PROCESSES && lister_) return lister_(*ticket, guest);
  if (ticket->purpose() != v1::Ticket::USAGE && guest.visit.kind_case() == Visit::KIND_NOT_SET)
    return Refusal(Error::kNotSupported);
  const AttemptKey key{ticket->job_id(), ticket->attempt(), ticket->store_id()};
  if (attempts_.IsEarlyFor(key, ticket->step().id())) return std::nullopt;

  const Status outcome = Escort(guest, *ticket, key, site);
  if (!outcome.ok() && guest.visit.has_launch()) {
    // The controller need not wait for the ticket to expire.
    v1::NodeOrder order;
    order.mutable_attempt()->set_job_id(key.job_id);
    order.mutable_attempt()->set_number(key.number);
    order.mutable_end_step()->set_step(ticket->step().id());
    order.mutable_end_step()->set_how(v1::NodeOrder::EndStep::HOW_IF_UNSTARTED);
    attempts_.Obey(key.store_id, order, site);
  }
  return outcome;
}

Status Reception::Escort(Guest& guest, const v1::Ticket& ticket, const AttemptKey& key,
                         const Site& site) {
  Visit& visit = guest.visit;
  Command::Visitor visitor;
  visitor.set_step(ticket.step().id());
  visitor.set_patience_seconds(site.settings.slurmd_timeout.count());
  std::optional<StepPlan> plan;
  if (visit.has_launch()) {
    ASSIGN_OR_RETURN(plan, MakeStepPlan(ticket.step(), std::move(*visit.mutable_launch()), site,
                                        {PeerAddress(guest.socket.get()), mpi_server_}));
    visitor.set_launch(true);
  } else if (visit.has_attach()) {
    *visitor.mutable_attach() = visit.attach();
  } else if (visit.has_copy()) {
    if (visit.copy().path().size() >= PATH_MAX) return Refusal(Error::kPathTooLong);
    *visitor.mutable_copy() = visit.copy();
  } else {
    visitor.set_usage(true);
  }
  // Fields that this release does not know could be of any size.
  if (visitor.ByteSizeLong() > size_t{2} * PATH_MAX) return Refusal(Error::kInvalidRequest);
  return attempts_.HandOver(key, visitor, guest.socket, plan);
}

}  // namespace sluice::node
