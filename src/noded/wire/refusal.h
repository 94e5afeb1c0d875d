// How a node says no to srun, sattach, sbcast and sstat.
#pragma once

#include "common/base/result.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::node {

FromNode ToRefused(const Refusal& refusal);

// For a connection on which nothing has been sent, so that this cannot block.
void TurnAway(int socket, const Refusal& refusal);

}  // namespace sluice::node
