// The quantities that the scheduler counts.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "common/base/types.h"

namespace sluice::sched {

// A position among the cluster's nodes. Pools of licenses follow the nodes, so that one ledger and
// one plan serve both.
using NodeIndex = uint32_t;

inline constexpr Time kAlways = Time::min();
inline constexpr Time kNever = Time::max();

// How long a job without a time limit is expected to run.
inline constexpr Duration kUnlimitedLength = std::chrono::days{365};

struct Interval {
  Time begin;
  Time end;

  bool Overlaps(const Interval& other) const { return begin < other.end && other.begin < end; }
  Interval Within(const Interval& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  bool Contains(Time time) const { return begin <= time && time < end; }
  bool operator==(const Interval&) const = default;
};

// A CPU is counted in parts, so that jobs which share it take a whole number of them each.
inline constexpr int64_t kPartsPerCpu = 720'720;

inline constexpr size_t kMaxGresKinds = 8;

// Amounts on one node, by dimension. A node's generic resources follow CPUs and memory, in the
// order of its NodeType. A pool of licenses counts them as its memory.
struct Resources {
  static constexpr size_t kCpuParts = 0;
  static constexpr size_t kMemory = 1;
  static constexpr size_t kGres = 2;
  static constexpr size_t kDimensions = kGres + kMaxGresKinds;

  std::array<int64_t, kDimensions> amounts{};

  static Resources Licenses(int64_t count) { return {{0, count}}; }

  int64_t& operator[](size_t dimension) { return amounts[dimension]; }
  int64_t operator[](size_t dimension) const { return amounts[dimension]; }

  Resources& operator+=(const Resources& other) {
    for (size_t i = 0; i < kDimensions; ++i) amounts[i] += other[i];
    return *this;
  }
  Resources& operator-=(const Resources& other) {
    for (size_t i = 0; i < kDimensions; ++i) amounts[i] -= other[i];
    return *this;
  }

  // A dimension that `need` does not use may be overdrawn.
  bool Covers(const Resources& need) const {
    for (size_t i = 0; i < kDimensions; ++i) {
      if (need[i] > 0 && amounts[i] < need[i]) return false;
    }
    return true;
  }

  bool operator==(const Resources&) const = default;
};

// The names of generic resources and of their types, interned by the caller.
using Symbol = uint32_t;
inline constexpr Symbol kAnyType = 0;

struct GresSlot {
  Symbol name = 0;
  Symbol type = kAnyType;
  int64_t count = 0;
  bool consumable = true;
  bool has_devices = false;

  auto operator<=>(const GresSlot&) const = default;
};

// The hardware that a class of nodes has in common.
struct NodeType {
  uint32_t cpus = 0;
  uint32_t sockets = 1;
  uint32_t threads_per_core = 1;
  // CPUs are given out in multiples of this.
  uint32_t unit = 1;
  Mebibytes memory = 0;
  // If not, a job's memory must fit the node, but is not taken from it.
  bool memory_is_consumable = true;
  std::vector<GresSlot> gres;

  size_t Dimensions() const { return Resources::kGres + gres.size(); }

  Resources Capacity() const {
    Resources capacity{{cpus * kPartsPerCpu, memory}};
    for (size_t i = 0; i < gres.size(); ++i) capacity[Resources::kGres + i] = gres[i].count;
    return capacity;
  }

  auto operator<=>(const NodeType&) const = default;
};

}  // namespace sluice::sched
