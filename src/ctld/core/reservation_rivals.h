// What others have, during a reservation's time, of the resources that it might take.
#pragma once

#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

class Rivals {
 public:
  // `before` is what the reservation was, if it existed: a job that it has put up with stays
  // harmless.
  Rivals(const State& state, const Reservation* before, const Reservation& reservation);

  // The reservations that it may not share with.
  const std::vector<const Reservation*>& reservations() const { return exclusive_; }
  // Whether any reservation, also one that it may share with, has some of the node.
  bool IsReserved(NodeIndex node) const { return reserved_.Contains(node); }

  // The jobs that will still be on the node, or have licenses of the pool, when it starts.
  std::vector<const sched::Hold*> JobsOn(NodeIndex node) const;

  bool IsFree(NodeIndex node) const;
  // What is left of a node or a pool of licenses, and which CPUs.
  sched::Reservation::Part FreePart(NodeIndex node) const;

  // Says which of them are in the way on these nodes, and which flag overrides that.
  Refusal Explain(Refusal refusal, const NodeSet& nodes) const;

 private:
  const State& state_;
  const Reservation* before_;
  const Reservation& reservation_;
  std::vector<const Reservation*> exclusive_;
  NodeSet reserved_;
};

}  // namespace sluice::core
