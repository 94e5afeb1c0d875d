// Choosing a job's nodes among those that have room for it.
#pragma once

#include <optional>
#include <vector>

#include "ctld/sched/demand.h"
#include "ctld/sched/ledger.h"

namespace sluice::sched {

struct Offer {
  NodeIndex node = 0;
  Room room;
  // Lower is better: first by `cost`, then by `fit`, then by index.
  int64_t cost = 0;
  int64_t fit = 0;
};

// Sums up offers, to tell cheaply when choosing among them could succeed.
class Tally {
 public:
  explicit Tally(const Demand& demand) : demand_(demand) {}

  void Add(Room room, int64_t sign = 1) {
    nodes_ += sign;
    tasks_ += sign * room.tasks;
    units_ += sign * room.units;
  }
  void Remove(Room room) { Add(room, -1); }

  bool Enough() const {
    return nodes_ >= demand_.min_nodes() && tasks_ >= demand_.total().tasks &&
           units_ >= demand_.total().units;
  }

 private:
  const Demand& demand_;
  int64_t nodes_ = 0;
  int64_t tasks_ = 0;
  int64_t units_ = 0;
};

// The best offers that together hold the job, in the order of the nodes, each with its `room` cut
// down to the part of the job that goes there. Empty if there are none. Reorders `offers`.
std::vector<Offer> Select(const Ledger& ledger, const Shape& shape, const Demand& demand,
                          std::vector<Offer>& offers);

}  // namespace sluice::sched
