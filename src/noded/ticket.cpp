#include "noded/ticket.h"

#include <algorithm>

#include "common/link/signing_key.h"

namespace sluice::node {
namespace {

Visit::KindCase KindFor(v1::Ticket::Purpose purpose) {
  return purpose == v1::Ticket::LAUNCH   ? Visit::kLaunch
         : purpose == v1::Ticket::ATTACH ? Visit::kAttach
         : purpose == v1::Ticket::COPY   ? Visit::kCopy
                                         : Visit::KIND_NOT_SET;
}

}  // namespace

Result<v1::Ticket> CheckTicket(const Visit& visit, const TicketTerms& terms) {
  const auto invalid = [](std::string_view why) {
    return Refusal(Error::kInvalidTicket).Hint("{}", why);
  };
  v1::Ticket ticket;
  if (!IsSignedBy(terms.public_key, visit.ticket(), visit.signature()) ||
      !ticket.ParseFromString(visit.ticket())) {
    return invalid("the controller has not signed it");
  }
  if (ticket.store_id() != terms.store_id) return invalid("it is from another store");
  if (ticket.uid() != terms.uid) return invalid("it is another user's");
  if (std::ranges::count(ticket.nodes(), terms.node) == 0) return invalid("it is for other nodes");
  const bool needs_step = visit.has_launch() || visit.has_attach();
  if (KindFor(ticket.purpose()) != visit.kind_case() || (needs_step && ticket.step().id().empty()))
    return invalid("it is for something else");
  if (terms.now > FromUnix(ticket.expiry()))
    return invalid("it has expired, or the node's clock is ahead of the controller's");
  return ticket;
}

}  // namespace sluice::node
