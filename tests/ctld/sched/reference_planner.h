// The planner's policy written down plainly. It keeps no timeline, learns nothing from a failure,
// tries every moment on every node and never stops half-way. It shares with the real one only the
// rules for laying one job out on given nodes, and for choosing among victims.
#pragma once

#include <optional>
#include <vector>

#include "ctld/sched/demand.h"
#include "tests/ctld/sched/test_cluster.h"

namespace sluice::sched {

class ReferencePlanner {
 public:
  // Uses the cluster's queue, and never runs its planner.
  explicit ReferencePlanner(TestCluster& cluster) : cluster_(cluster), ledger_(cluster.ledger) {}

  void Schedule();
  const std::vector<Planner::Place>& places() const { return places_; }

 private:
  Resources FreeAt(NodeIndex node, Time time, const Rights& rights, Reach reach) const;
  Resources FreeThroughout(NodeIndex node, Interval window, const Rights& rights,
                           Reach reach) const;
  std::set<Time> Changes(NodeIndex node) const;
  std::vector<Claim> Claims(NodeIndex node) const;
  bool LicensesFree(const Shape& shape, Interval window) const;

  std::optional<Placement> FitNow(const Request& request) const;
  std::optional<Placement> FitAt(const Request& request, Time start) const;
  std::optional<Placement> FitEarliest(const Request& request) const;

  void Pass();
  void Examine(Entry& entry);
  void StartCopies(Entry& entry);
  bool Preempt(const Entry& entry);
  bool Reserve(const Entry& entry, Time to_beat);
  bool PlanIsFull(uint32_t partition) const;

  TestCluster& cluster_;
  const Ledger& ledger_;
  std::vector<Planner::Place> places_;
  std::set<uint32_t> blocked_;
  NodeSet unclosed_;
  bool again_ = false;
};

}  // namespace sluice::sched
