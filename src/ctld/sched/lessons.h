// What one pass has found out about each shape, so that most jobs are answered without a look at
// any node. Free resources only shrink while the pass goes on, so a failure keeps.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "ctld/sched/outlook.h"
#include "ctld/sched/queue.h"

namespace sluice::sched {

// What varies among the jobs of one shape.
struct Size {
  Mebibytes memory = 0;
  Duration length{0};

  Size operator-() const { return {-memory, -length}; }
};

// Sizes for which something is known, and thereby for all larger ones.
class Frontier {
 public:
  bool Covers(Size size) const {
    const auto above = std::ranges::upper_bound(corners_, size.memory, {}, &Size::memory);
    return above != corners_.begin() && std::prev(above)->length <= size.length;
  }
  void Add(Size size);

 private:
  // By rising memory and falling length.
  std::vector<Size> corners_;
};

// The sizes that do not fit.
class Misfits {
 public:
  bool Covers(Size size) const { return frontier_.Covers(size); }

  // A queue in falling order of size would teach nothing, so now and then this looks for a smaller
  // size that fails too. `might_fit` must hold for every size that does fit.
  void Add(Size size, const std::function<bool(Size)>& might_fit);

 private:
  Frontier frontier_;
  uint32_t count_ = 0;
};

// Obstacles are ordered, and a larger job meets one that is at least as bad. So if a smaller job
// and a larger one met the same, a job between them does too.
class Obstacles {
 public:
  // kUnexamined if it does not follow from what is known.
  Wait Find(Size size) const;
  void Add(Size size, Wait obstacle);

 private:
  struct Range {
    Frontier from;
    Frontier negated_up_to;
  };
  std::map<Wait, Range> ranges_;
};

class Lessons {
 public:
  struct OfShape {
    Misfits to_start;
    Misfits to_preempt;
    Frontier never_placed;
    Obstacles obstacles;
  };

  // Valid until Forget or Clear.
  OfShape& Of(const Shape* shape) {
    // Neighbours in the queue often have the same shape.
    if (shape != latest_shape_) latest_ = &shapes_[latest_shape_ = shape];
    return *latest_;
  }

  void Forget(const Shape* shape) {
    shapes_.erase(shape);
    latest_shape_ = nullptr;
  }
  void Clear() {
    shapes_.clear();
    latest_shape_ = nullptr;
  }

  // What is known of the nodes. It follows the ledger by itself, so Clear leaves it alone.
  Outlook& outlook() { return outlook_; }

 private:
  Outlook outlook_;
  std::unordered_map<const Shape*, OfShape> shapes_;
  const Shape* latest_shape_ = nullptr;
  OfShape* latest_ = nullptr;
};

}  // namespace sluice::sched
