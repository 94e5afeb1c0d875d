#pragma once

#include <vector>

#include "ctld/sched/resources.h"

namespace sluice::sched {

// Free capacity of one node over time: a step function. It may go below zero, where a reservation
// covers running jobs or a job is planned onto others that it will preempt.
class Timeline {
 public:
  // Makes `free` the capacity at all times. Only the first `dimensions` are kept.
  void Reset(const Resources& free, size_t dimensions);

  void Take(const Resources& amount, Interval window) { Add(amount, -1, window); }
  void Give(const Resources& amount, Interval window) { Add(amount, 1, window); }

  // The least that is free at any moment of `window`.
  Resources FreeThroughout(Interval window) const;

  // The first moment, not before `from`, at which `need` stays free for `length`. It is kNever if
  // there is none up to `latest`.
  Time EarliestFit(const Resources& need, Duration length, Time from, Time latest = kNever) const;

  // The first moment, not before `from`, at which `need` is not free; kNever if it stays free.
  Time FitsUntil(const Resources& need, Time from) const;

  // The beginning of the stretch up to `time` throughout which `need` is free.
  Time FitsSince(const Resources& need, Time time) const;

  // The first step after `time`, or kNever.
  Time NextChange(Time time) const;

 private:
  // A step is a row of `rows_`: the moment at which it begins, then what is free.
  const int64_t* end() const { return rows_.data() + rows_.size(); }
  const int64_t* StepAt(Time time) const;
  bool Covers(const int64_t* step, const Resources& need) const;
  size_t SplitAt(Time time);
  void Add(const Resources& amount, int64_t sign, Interval window);

  size_t stride_ = 1;
  std::vector<int64_t> rows_;
};

}  // namespace sluice::sched
