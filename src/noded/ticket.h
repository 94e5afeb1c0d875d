// Whether the controller has allowed a visit.
#pragma once

#include <sys/types.h>

#include <string>

#include "common/base/result.h"
#include "common/base/types.h"
#include "sluice/node/step_link.pb.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::node {

// What a ticket has to be from, and for.
struct TicketTerms {
  std::string public_key;
  std::string store_id;
  std::string node;
  // As the caller's credential proves it.
  uid_t uid = 0;
  Time now;
};

// That a step starts only once is for its shepherd to check.
Result<v1::Ticket> CheckTicket(const Visit& visit, const TicketTerms& terms);

}  // namespace sluice::node
