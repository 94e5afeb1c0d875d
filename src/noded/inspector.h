// Looks at the machine's processes: for `sluice ps`, and for strays ahead of an exclusive job.
#pragma once

#include "noded/attempts.h"
#include "noded/background.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::node {

class Inspector {
 public:
  Inspector(EventLoop& loop, Attempts& attempts)
      : attempts_(attempts), listings_(loop), searches_(loop) {}

  // Takes the caller's connection, unless it refuses.
  Status List(const v1::Ticket& ticket, Fd& socket, const Site& site);

  // True if the launch has to wait, in which case this admits or refuses it later.
  bool Hold(const AttemptKey& key, const v1::Job& job, const Site& site);

 private:
  Attempts& attempts_;
  Background listings_;
  Background searches_;
};

}  // namespace sluice::node
