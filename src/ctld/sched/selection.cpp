#include "ctld/sched/selection.h"

#include <map>
#include <span>
#include <tuple>

namespace sluice::sched {
namespace {

constexpr auto kPreference = [](const Offer& offer) {
  return std::tuple(offer.cost, offer.fit, offer.node);
};

// Fills the quotas, and then takes offers in the order given until the job fits.
std::vector<Offer> TakeInOrder(const Shape& shape, const Demand& demand,
                               std::span<const Offer> offers) {
  std::vector<Offer> chosen;
  std::vector<bool> taken(offers.size());
  Tally tally(demand);
  const auto take = [&](size_t i) {
    taken[i] = true;
    chosen.push_back(offers[i]);
    tally.Add(offers[i].room);
  };
  for (const Quota& quota : shape.quotas) {
    const auto counts = [&](const Offer& offer) { return quota.nodes.Contains(offer.node); };
    int64_t missing = quota.count - std::ranges::count_if(chosen, counts);
    for (size_t i = 0; i < offers.size() && missing > 0; ++i) {
      if (taken[i] || !counts(offers[i])) continue;
      take(i);
      --missing;
    }
    if (missing > 0) return {};
  }
  for (size_t i = 0; i < offers.size() && chosen.size() < demand.max_nodes(); ++i) {
    if (tally.Enough() && !shape.layout.grow) break;
    if (!taken[i]) take(i);
  }
  if (!tally.Enough() || chosen.size() > demand.max_nodes()) return {};
  return chosen;
}

std::vector<Offer> Pick(const Shape& shape, const Demand& demand, std::span<const Offer> offers) {
  std::vector<Offer> chosen = TakeInOrder(shape, demand, offers);
  if (!chosen.empty() || offers.size() <= demand.max_nodes()) return chosen;
  // The preferred nodes are too small for as few as the job may have.
  const Room total = demand.total();
  std::vector<Offer> by_size(offers.begin(), offers.end());
  std::ranges::stable_sort(by_size, std::greater{}, [&](const Offer& offer) {
    return offer.room.tasks * std::max<int64_t>(total.units, 1) +
           offer.room.units * std::max<int64_t>(total.tasks, 1);
  });
  return TakeInOrder(shape, demand, by_size);
}

std::vector<Offer> PickContiguous(const Shape& shape, const Demand& demand,
                                  std::vector<Offer>& offers) {
  std::ranges::sort(offers, {}, &Offer::node);
  for (size_t first = 0, run_end = 0; first < offers.size(); ++first) {
    if (first == run_end) {
      do {
        ++run_end;
      } while (run_end < offers.size() && offers[run_end].node == offers[run_end - 1].node + 1);
    }
    const size_t longest = std::min<size_t>(run_end - first, demand.max_nodes());
    std::vector<Offer> chosen =
        TakeInOrder(shape, demand, std::span(offers).subspan(first, longest));
    if (chosen.empty()) continue;
    const auto [low, high] = std::ranges::minmax(chosen, {}, &Offer::node);
    if (high.node - low.node + 1 == chosen.size()) return chosen;
  }
  return {};
}

// Under the lowest switch that will do, and there under as few leaves as will do. Among switches
// of one level, the one with the least to spare is used, which keeps the large gaps whole.
std::vector<Offer> PickUnderSwitch(const Ledger& ledger, const Shape& shape, const Demand& demand,
                                   std::span<const Offer> offers) {
  std::map<NodeIndex, const Switch*> leaf_of;
  std::map<const Switch*, int64_t> leaf_offers;
  for (const Offer& offer : offers) {
    const auto leaf = std::ranges::find_if(
        ledger.switches(), [&](const Switch& other) { return other.nodes.Contains(offer.node); });
    leaf_of[offer.node] = leaf == ledger.switches().end() ? nullptr : &*leaf;
    ++leaf_offers[leaf_of[offer.node]];
  }

  std::vector<Offer> best;
  size_t best_size = 0;
  uint32_t best_level = 0;
  for (const Switch& top : ledger.switches()) {
    if (!best.empty() && top.level > best_level && !shape.layout.grow) break;
    std::vector<Offer> below;
    std::ranges::copy_if(offers, std::back_inserter(below),
                         [&](const Offer& offer) { return top.nodes.Contains(offer.node); });
    std::ranges::stable_sort(below, {}, [&](const Offer& offer) {
      const Switch* leaf = leaf_of[offer.node];
      return std::pair(-leaf_offers[leaf], leaf);
    });
    std::vector<Offer> chosen = Pick(shape, demand, below);
    if (chosen.empty()) continue;

    std::map<const Switch*, int> leaves;
    for (const Offer& offer : chosen) ++leaves[leaf_of[offer.node]];
    if (shape.layout.max_switches > 0 && leaves.size() > shape.layout.max_switches) continue;

    const bool larger = shape.layout.grow && chosen.size() > best.size();
    const bool as_large = !shape.layout.grow || chosen.size() == best.size();
    if (best.empty() || larger ||
        (as_large && top.level == best_level && below.size() < best_size)) {
      best = std::move(chosen);
      best_size = below.size();
      best_level = top.level;
    }
  }
  return best;
}

// Gives each node the least, and the rest to the first nodes or else to all in turn.
template <typename T>
void Deal(std::span<Offer> chosen, T Room::*amount, T total, T least, bool evenly) {
  std::vector<T> room;
  T left = total;
  for (Offer& offer : chosen) {
    room.push_back(std::exchange(offer.room.*amount, least) - least);
    left -= std::min(left, least);
  }
  while (left > 0) {
    for (size_t i = 0; i < chosen.size(); ++i) {
      const T more = std::min({left, room[i], evenly ? T{1} : left});
      chosen[i].room.*amount += more;
      room[i] -= more;
      left -= more;
    }
  }
}

}  // namespace

std::vector<Offer> Select(const Ledger& ledger, const Shape& shape, const Demand& demand,
                          std::vector<Offer>& offers) {
  std::vector<Offer> chosen;
  const bool alike = demand.least() == demand.most() && shape.quotas.empty();
  if (shape.layout.contiguous) {
    chosen = PickContiguous(shape, demand, offers);
  } else if (!ledger.switches().empty() && demand.max_nodes() > 1) {
    std::ranges::sort(offers, {}, kPreference);
    chosen = PickUnderSwitch(ledger, shape, demand, offers);
    // A job that one node can hold needs no switch.
    if (chosen.empty() && demand.min_nodes() == 1) {
      std::erase_if(offers, [&](const Offer& offer) { return offer.room != demand.most(); });
      chosen = TakeInOrder(shape, demand, std::span(offers).first(offers.empty() ? 0 : 1));
    }
  } else {
    const size_t needed =
        alike ? std::min<size_t>(demand.max_nodes(), offers.size()) : offers.size();
    const auto last = offers.begin() + static_cast<ptrdiff_t>(needed);
    std::ranges::nth_element(offers, last, {}, kPreference);
    std::ranges::sort(offers.begin(), last, {}, kPreference);
    chosen = Pick(shape, demand, std::span(offers).first(needed));
  }
  if (chosen.empty()) return chosen;

  std::ranges::sort(chosen, {}, &Offer::node);
  const bool evenly =
      shape.layout.even_tasks || shape.layout.whole_nodes || shape.layout.overcommit;
  Deal(chosen, &Room::tasks, demand.total().tasks, demand.least().tasks, evenly);
  Deal(chosen, &Room::units, demand.total().units, demand.least().units, shape.layout.even_tasks);
  return chosen;
}

}  // namespace sluice::sched
