#pragma once

#include <compare>
#include <map>
#include <vector>

#include "ctld/sched/shape.h"

namespace sluice::sched {

// A position in the queue; the lowest goes first. No two entries have the same.
struct Rank {
  // Jobs in reservations, then higher partition tiers, then higher priorities.
  static uint64_t Precedence(bool in_reservation, uint32_t tier, uint32_t priority) {
    return ~(uint64_t{in_reservation} << 63 | uint64_t{tier} << 32 | priority);
  }

  uint64_t precedence = 0;
  // The job's id or its array's, unless `scontrol top` has exchanged it for another.
  JobId submission{};
  uint32_t task = 0;
  JobId job{};
  uint32_t alternative = 0;

  auto operator<=>(const Rank&) const = default;
};

// Why an entry did not start when it was last examined.
enum class Wait : uint8_t {
  kUnexamined,
  // It is the first in its partition that lacks resources.
  kResources,
  kPriority,
  kLicenses,
  // It needs nodes that are down or drained, that are reserved, or that are due for maintenance.
  kUnavailable,
  kReserved,
  kMaintenance,
  // The dispatcher does not admit it.
  kLimit,
};

// One way for a job to run. A job has several if it names several partitions, prefers some nodes,
// or leaves a choice of features open.
struct Entry {
  Rank rank;
  // Of an array, how many tasks could start.
  uint32_t copies = 1;
  Request request;
  // With --time-min, the least that will do; else the same as `request.length`.
  Duration min_length{0};
  // Starts if it can, but is given no place and preempts nobody.
  bool opportunistic = false;
  // If not, it gets a place only by preempting.
  bool reserves = true;
  // The dispatcher is asked before it starts or gets a place.
  bool limited = false;
  bool has_siblings = false;
  // Its job starts only together with others.
  bool in_gang = false;
  bool gone = false;
  Wait wait = Wait::kUnexamined;
};

// The jobs that wait only for resources, in order. An entry keeps its position and its address
// until Reorder or AppendArrivals, so a pass can go on while jobs come and go.
class Queue {
 public:
  void Add(const Entry& entry) { arrivals_.emplace_hint(arrivals_.end(), entry.rank, entry); }
  void Remove(const Rank& rank);
  Entry* Find(const Rank& rank);
  const Entry* Find(const Rank& rank) const { return const_cast<Queue*>(this)->Find(rank); }

  bool HasArrivals() const { return !arrivals_.empty(); }

  // Gives the new entries their positions, provided that they all sort last.
  bool AppendArrivals();

  // Gives every entry its position, and may drop those that are gone.
  void Reorder();

  // How many entries the latest pass has had before it.
  size_t length() const { return entries_.size() - left_behind_; }

  size_t size() const { return entries_.size(); }
  Entry& operator[](size_t position) { return entries_[position]; }

 private:
  std::vector<Entry> entries_;
  std::map<Rank, Entry> arrivals_;
  size_t gone_ = 0;
  // Of those, the ones that Reorder did not drop.
  size_t left_behind_ = 0;
};

}  // namespace sluice::sched
