#include "ctld/sched/timeline.h"

namespace sluice::sched {

void Timeline::Reset(const Resources& free, size_t dimensions) {
  stride_ = dimensions + 1;
  rows_.assign(1, ToUnix(kAlways));
  rows_.insert(rows_.end(), free.amounts.begin(), free.amounts.begin() + dimensions);
}

const int64_t* Timeline::StepAt(Time time) const {
  // Most questions are about now, which is in one of the first steps.
  const int64_t* step = rows_.data();
  while (step + stride_ != end() && step[stride_] <= ToUnix(time)) step += stride_;
  return step;
}

bool Timeline::Covers(const int64_t* step, const Resources& need) const {
  for (size_t i = 1; i < stride_; ++i) {
    if (step[i] < need[i - 1] && need[i - 1] > 0) return false;
  }
  return true;
}

// Makes a step begin at `time`, and returns its offset.
size_t Timeline::SplitAt(Time time) {
  // From the back, because running jobs are added in the order of their ends.
  size_t step = rows_.size() - stride_;
  while (rows_[step] > ToUnix(time)) step -= stride_;
  if (rows_[step] == ToUnix(time)) return step;
  const size_t next = step + stride_;
  rows_.insert(rows_.begin() + static_cast<ptrdiff_t>(next), stride_, ToUnix(time));
  std::copy_n(&rows_[step + 1], stride_ - 1, &rows_[next + 1]);
  return next;
}

void Timeline::Add(const Resources& amount, int64_t sign, Interval window) {
  if (window.begin >= window.end) return;
  const size_t first = SplitAt(window.begin);
  const size_t last = window.end == kNever ? rows_.size() : SplitAt(window.end);
  for (size_t step = first; step < last; step += stride_) {
    for (size_t i = 1; i < stride_; ++i) rows_[step + i] += sign * amount[i - 1];
  }
}

Resources Timeline::FreeThroughout(Interval window) const {
  const int64_t* step = StepAt(window.begin);
  Resources least;
  std::copy_n(step + 1, stride_ - 1, least.amounts.begin());
  for (step += stride_; step != end() && *step < ToUnix(window.end); step += stride_) {
    for (size_t i = 1; i < stride_; ++i) least[i - 1] = std::min(least[i - 1], step[i]);
  }
  return least;
}

Time Timeline::EarliestFit(const Resources& need, Duration length, Time from, Time latest) const {
  Time start = from;
  for (const int64_t* step = StepAt(from);; step += stride_) {
    const Time next = step + stride_ == end() ? kNever : FromUnix(step[stride_]);
    if (Covers(step, need)) {
      if (next >= start + length) return start;
    } else {
      if (next == kNever || next > latest) return kNever;
      start = next;
    }
  }
}

Time Timeline::FitsUntil(const Resources& need, Time from) const {
  for (const int64_t* step = StepAt(from); step != end(); step += stride_) {
    if (!Covers(step, need)) return std::max(from, FromUnix(*step));
  }
  return kNever;
}

Time Timeline::FitsSince(const Resources& need, Time time) const {
  const int64_t* step = StepAt(time);
  while (step != rows_.data() && Covers(step - stride_, need)) step -= stride_;
  return FromUnix(*step);
}

Time Timeline::NextChange(Time time) const {
  const int64_t* next = StepAt(time) + stride_;
  return next == end() ? kNever : FromUnix(*next);
}

}  // namespace sluice::sched
