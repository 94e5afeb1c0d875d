#include "ctld/sched/lessons.h"

namespace sluice::sched {
namespace {

// A search takes up to a dozen tries, so it waits until about as many have been spent without it.
constexpr uint32_t kFailuresPerSearch = 6;
constexpr int kHalvings = 5;

// A value from `least` to `failing` that does not fit, close to the least such.
template <typename T, typename Fits>
T LeastFailing(T least, T failing, Fits fits) {
  if (failing <= least) return failing;
  if (!fits(least)) return least;
  for (int i = 0; i < kHalvings && failing - least > T{1}; ++i) {
    const T middle = least + (failing - least) / 2;
    (fits(middle) ? least : failing) = middle;
  }
  return failing;
}

}  // namespace

void Frontier::Add(Size size) {
  if (Covers(size)) return;
  const auto first = std::ranges::lower_bound(corners_, size.memory, {}, &Size::memory);
  const auto last =
      std::find_if(first, corners_.end(), [&](Size corner) { return corner.length < size.length; });
  corners_.insert(corners_.erase(first, last), size);
}

void Misfits::Add(Size size, const std::function<bool(Size)>& might_fit) {
  if (++count_ % kFailuresPerSearch == 0) {
    size.memory = LeastFailing(Mebibytes{0}, size.memory, [&](Mebibytes memory) {
      return might_fit({memory, size.length});
    });
    size.length = LeastFailing(Duration{1}, size.length, [&](Duration length) {
      return might_fit({size.memory, length});
    });
  }
  frontier_.Add(size);
}

Wait Obstacles::Find(Size size) const {
  for (const auto& [obstacle, range] : ranges_) {
    if ((obstacle == Wait::kResources || range.from.Covers(size)) &&
        (obstacle == Wait::kUnavailable || range.negated_up_to.Covers(-size))) {
      return obstacle;
    }
  }
  return Wait::kUnexamined;
}

void Obstacles::Add(Size size, Wait obstacle) {
  Range& range = ranges_[obstacle];
  if (obstacle != Wait::kResources) range.from.Add(size);
  if (obstacle != Wait::kUnavailable) range.negated_up_to.Add(-size);
}

}  // namespace sluice::sched
