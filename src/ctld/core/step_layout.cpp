#include "ctld/core/step_layout.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace sluice::core {
namespace {

using Order = StepRequest::Order;

// What the step is to have on one node.
struct Part {
  int position = 0;
  uint32_t capacity = 0;
  uint32_t tasks = 0;
  std::vector<int64_t> gres;
};

class Fitting {
 public:
  Fitting(const StepRequest& step, std::span<const StepRoom> rooms, Heed heed)
      : step_(step), rooms_(rooms), heed_(heed) {}

  // Empty if the step does not fit.
  std::vector<Part> Run() {
    if (!FindOffers()) return {};
    if (Choose()) return std::move(parts_);
    // The first nodes were too small, so the roomiest get their turn.
    std::ranges::stable_sort(offers_.begin() + std::ssize(step_.required), offers_.end(),
                             std::greater{}, [&](const Part& offer) { return Roominess(offer); });
    return Choose() ? std::move(parts_) : std::vector<Part>{};
  }

 private:
  // The required nodes, then those that run no step, then the rest.
  bool FindOffers() {
    const uint32_t least = step_.tasks == 0 ? step_.tasks_per_node : 1;
    const auto offer = [&](int position) {
      const uint32_t capacity = rooms_[position].Capacity(step_, heed_);
      if (capacity >= least) offers_.push_back({position, capacity});
      return capacity >= least;
    };
    if (!std::ranges::all_of(step_.required, offer)) return false;
    for (const bool idle : {true, false}) {
      for (const int position : step_.candidates) {
        if (rooms_[position].is_idle() == idle &&
            !std::ranges::binary_search(step_.required, position)) {
          offer(position);
        }
      }
    }
    return offers_.size() >= step_.min_nodes;
  }

  std::pair<int64_t, uint32_t> Roominess(const Part& offer) const {
    int64_t units = 0;
    for (const StepGres& gres : step_.gres)
      units += gres.per_step > 0 ? rooms_[offer.position].Free(gres) : 0;
    return {units, offer.capacity};
  }

  bool Choose() {
    const size_t most = std::min<size_t>(step_.max_nodes, offers_.size());
    for (size_t count = step_.fewest_nodes ? step_.min_nodes : most; count <= most; ++count) {
      parts_.assign(offers_.begin(), offers_.begin() + static_cast<ptrdiff_t>(count));
      std::ranges::sort(parts_, {}, &Part::position);
      if (DealTasks() && DealGres()) return true;
    }
    return false;
  }

  bool DealTasks() {
    if (step_.order == Order::kArbitrary) {
      for (const int position : step_.node_of_rank)
        ++std::ranges::lower_bound(parts_, position, {}, &Part::position)->tasks;
      return std::ranges::all_of(parts_, [](const Part& p) { return p.tasks <= p.capacity; });
    }
    if (step_.tasks == 0) {
      for (Part& part : parts_) part.tasks = step_.tasks_per_node;
      return true;
    }
    uint32_t left = step_.tasks - parts_.size();
    for (Part& part : parts_) part.tasks = 1;
    const uint64_t hand = step_.pack ? kUnlimited : step_.plane;
    for (uint64_t level = hand; left > 0; level += hand) {
      bool all_full = true;
      for (Part& part : parts_) {
        const auto more = static_cast<uint32_t>(
            std::min<uint64_t>(std::min<uint64_t>(level, part.capacity) - part.tasks, left));
        part.tasks += more;
        left -= more;
        all_full &= part.tasks == part.capacity;
      }
      if (all_full) break;
    }
    return left == 0;
  }

  bool DealGres() {
    for (Part& part : parts_) {
      for (const StepGres& gres : step_.gres)
        part.gres.push_back(rooms_[part.position].Least(step_, gres, part.tasks));
    }
    for (size_t kind = 0; kind < step_.gres.size() && heed_ >= Heed::kGres; ++kind) {
      int64_t left = step_.gres[kind].per_step;
      for (const Part& part : parts_) left -= part.gres[kind];
      if (step_.gres[kind].per_step > 0 && !Spread(kind, left)) return false;
    }
    return true;
  }

  // Evenly, in ever smaller portions, since a resource may be counted in billions.
  bool Spread(size_t kind, int64_t left) {
    for (int64_t portion = std::max<int64_t>(left / std::ssize(parts_), 1); left > 0;) {
      const int64_t before = left;
      for (Part& part : parts_) {
        if (left < portion) break;
        part.gres[kind] += portion;
        const bool fits = rooms_[part.position].Fits(step_, part.tasks, part.gres, heed_);
        (fits ? left : part.gres[kind]) -= portion;
      }
      if (left == before && portion == 1) return false;
      if (left == before) portion /= 2;
    }
    return left == 0;
  }

  const StepRequest& step_;
  std::span<const StepRoom> rooms_;
  Heed heed_;
  std::vector<Part> offers_;
  std::vector<Part> parts_;
};

void NumberTasks(const StepRequest& step, const std::vector<Part>& parts,
                 std::vector<v1::NodeShare>& shares) {
  uint32_t rank = 0;
  for (const int position : step.node_of_rank) {
    const auto part = std::ranges::lower_bound(parts, position, {}, &Part::position);
    shares[part - parts.begin()].add_ranks(rank++);
  }
  const uint32_t hand = step.order == Order::kBlock ? kUnlimited : step.plane;
  for (bool dealt = true; std::exchange(dealt, false);) {
    for (v1::NodeShare& share : shares) {
      for (uint32_t i = 0; i < hand && std::cmp_less(share.ranks_size(), share.tasks()); ++i) {
        share.add_ranks(rank++);
        dealt = true;
      }
    }
  }
}

}  // namespace

std::vector<v1::NodeShare> LayOut(const StepRequest& step, std::span<const StepRoom> rooms) {
  const std::vector<Part> parts = Fitting(step, rooms, Heed::kMemory).Run();
  std::vector<v1::NodeShare> shares;
  shares.reserve(parts.size());
  for (const Part& part : parts)
    shares.push_back(rooms[part.position].Take(step, part.tasks, part.gres));
  if (!parts.empty()) NumberTasks(step, parts, shares);
  return shares;
}

Heed Shortage(const StepRequest& step, std::span<const StepRoom> rooms) {
  for (const Heed heed : {Heed::kCpus, Heed::kGres}) {
    if (Fitting(step, rooms, heed).Run().empty()) return heed;
  }
  return Heed::kMemory;
}

}  // namespace sluice::core
