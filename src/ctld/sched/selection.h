// Choosing a job's nodes among those that have room for it.
#pragma once

#include <functional>
#include <map>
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
  explicit Tally(const Demand& demand)
      : demand_(demand),
        tasks_(demand.total().tasks, demand.max_nodes()),
        units_(demand.total().units, demand.max_nodes()) {}

  void Add(Room room, int64_t sign = 1) {
    nodes_ += sign;
    tasks_.Add(room.tasks, sign);
    units_.Add(room.units, sign);
  }
  void Remove(Room room) { Add(room, -1); }

  bool Enough() const {
    return nodes_ >= demand_.min_nodes() && tasks_.Enough() && units_.Enough();
  }

 private:
  // Whether the largest amounts, as many as the job may have nodes, reach a total.
  class Sum {
   public:
    Sum(int64_t wanted, int64_t max_nodes) : wanted_(wanted), max_nodes_(max_nodes) {}

    void Add(int64_t amount, int64_t sign) {
      all_ += sign * amount;
      if (max_nodes_ > 1 && max_nodes_ < wanted_) Count(amount, sign);
    }
    bool Enough() const { return all_ >= wanted_ && (counts_.empty() || LargestAreEnough()); }

   private:
    void Count(int64_t amount, int64_t sign);
    bool LargestAreEnough() const;

    int64_t wanted_;
    int64_t max_nodes_;
    int64_t all_ = 0;
    // By amount. Kept only where the limit on nodes can matter.
    std::map<int64_t, int64_t, std::greater<>> counts_;
  };

  const Demand& demand_;
  int64_t nodes_ = 0;
  Sum tasks_;
  Sum units_;
};

// Lays the job out on the best offers that together hold it, if there are such. Reorders `offers`.
// `free(node)` says again what an offer was made from, since offers are kept small for sorting.
std::optional<Placement> Select(const Ledger& ledger, const Shape& shape, const Demand& demand,
                                std::vector<Offer>& offers, Interval window,
                                const std::function<Resources(NodeIndex)>& free);

}  // namespace sluice::sched
