#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ctld/sched/shape.h"

namespace sluice::sched {

// The most that one node could take of a job. `units` counts the generic resource that the job
// asks for as a total, if there is one.
struct Room {
  uint32_t tasks = 0;
  int64_t units = 0;

  bool operator==(const Room&) const = default;
};

// Turns a request into amounts on single nodes.
class Demand {
 public:
  Demand(const Request& request, std::span<const NodeType> types);

  // The job as a whole. `total().tasks` is 0 if it follows from the number of nodes.
  Room total() const { return total_; }
  uint32_t min_nodes() const { return layout_.min_nodes; }
  uint32_t max_nodes() const { return max_nodes_; }
  const Layout& layout() const { return layout_; }

  // The least and the most that the job puts on any node.
  Room least() const { return least_; }
  Room most() const { return most_; }

  // No part of the job on a node of this type takes less. Null if the type is of no use.
  const Resources* Floor(uint32_t type) const { return floors_[type] ? &*floors_[type] : nullptr; }

  std::optional<Room> RoomIn(uint32_t type, const Resources& free) const;

  // What `part` of the job takes out of `free`; nothing if it does not fit.
  std::optional<Grant> GrantFor(uint32_t type, Room part, const Resources& free) const;

 private:
  int64_t CpusFor(const NodeType& type, uint32_t tasks, int64_t gpus) const;
  Mebibytes MemoryFor(const NodeType& type, int64_t cpus, int64_t gpus) const;
  bool TakeGres(const NodeType& type, Room part, const Resources& free, Grant& grant) const;
  std::optional<Resources> ComputeFloor(uint32_t type) const;

  const Layout& layout_;
  Mebibytes memory_;
  std::span<const NodeType> types_;
  uint32_t max_nodes_;
  Room total_;
  Room least_;
  Room most_;
  std::vector<std::optional<Resources>> floors_;
};

}  // namespace sluice::sched
