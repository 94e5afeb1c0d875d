#include "ctld/sched/selection.h"

#include <set>
#include <span>
#include <tuple>
#include <utility>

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

std::vector<Offer> TakeLargest(const Shape& shape, const Demand& demand,
                               std::span<const Offer> offers) {
  const Room total = demand.total();
  std::vector<Offer> by_size(offers.begin(), offers.end());
  std::ranges::stable_sort(by_size, std::greater{}, [&](const Offer& offer) {
    return offer.room.tasks * std::max<int64_t>(total.units, 1) +
           offer.room.units * std::max<int64_t>(total.tasks, 1);
  });
  return TakeInOrder(shape, demand, by_size);
}

std::vector<Offer> Pick(const Shape& shape, const Demand& demand, std::span<const Offer> offers) {
  std::vector<Offer> chosen = TakeInOrder(shape, demand, offers);
  if (!chosen.empty() || offers.size() <= demand.max_nodes()) return chosen;
  // The preferred nodes are too small for as few as the job may have. It goes little further down
  // the order than it must.
  Tally tally(demand);
  size_t count = 0;
  while (count < offers.size() && !tally.Enough()) tally.Add(offers[count++].room);
  for (;; count *= 2) {
    chosen = TakeLargest(shape, demand, offers.first(std::min(count, offers.size())));
    if (!chosen.empty() || count >= offers.size()) return chosen;
  }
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
                                   std::span<Offer> offers) {
  const std::span<const Switch> switches = ledger.switches();
  std::vector<size_t> leaf_of(ledger.node_count(), switches.size());
  for (size_t i = switches.size(); i-- > 0;) {
    for (const NodeIndex node : switches[i].nodes) leaf_of[node] = i;
  }
  std::vector<int64_t> leaf_offers(switches.size() + 1);
  for (const Offer& offer : offers) ++leaf_offers[leaf_of[offer.node]];
  std::ranges::sort(offers, {}, [&](const Offer& offer) {
    const size_t leaf = leaf_of[offer.node];
    return std::tuple(-leaf_offers[leaf], leaf, kPreference(offer));
  });

  std::vector<Offer> best;
  size_t best_size = 0;
  uint32_t best_level = 0;
  for (const Switch& top : switches) {
    if (!best.empty() && top.level > best_level && !shape.layout.grow) break;
    std::vector<Offer> below;
    std::ranges::copy_if(offers, std::back_inserter(below),
                         [&](const Offer& offer) { return top.nodes.Contains(offer.node); });
    std::vector<Offer> chosen = Pick(shape, demand, below);
    if (chosen.empty()) continue;

    std::set<size_t> leaves;
    for (const Offer& offer : chosen) leaves.insert(leaf_of[offer.node]);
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

// In the order of the nodes, each with its `room` cut down to the part of the job that goes there.
std::vector<Offer> Choose(const Ledger& ledger, const Shape& shape, const Demand& demand,
                          std::vector<Offer>& offers) {
  std::vector<Offer> chosen;
  const bool alike = demand.least() == demand.most() && shape.quotas.empty();
  if (shape.layout.contiguous) {
    chosen = PickContiguous(shape, demand, offers);
  } else if (!ledger.switches().empty() && demand.max_nodes() > 1) {
    chosen = PickUnderSwitch(ledger, shape, demand, offers);
    // A job that one node can hold needs no switch.
    if (chosen.empty() && demand.min_nodes() == 1) {
      std::ranges::sort(offers, {}, kPreference);
      const auto whole = std::ranges::find(offers, demand.most(), &Offer::room);
      if (whole != offers.end()) chosen = TakeInOrder(shape, demand, {&*whole, 1});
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

}  // namespace

void Tally::Sum::Count(int64_t amount, int64_t sign) {
  if ((counts_[amount] += sign) == 0) counts_.erase(amount);
}

bool Tally::Sum::LargestAreEnough() const {
  int64_t sum = 0;
  int64_t nodes_left = max_nodes_;
  for (auto next = counts_.begin(); next != counts_.end() && nodes_left > 0; ++next) {
    sum += next->first * std::min(next->second, nodes_left);
    nodes_left -= next->second;
  }
  return sum >= wanted_;
}

std::optional<Placement> Select(const Ledger& ledger, const Shape& shape, const Demand& demand,
                                std::vector<Offer>& offers, Interval window,
                                const std::function<Resources(NodeIndex)>& free) {
  const std::vector<Offer> chosen = Choose(ledger, shape, demand, offers);
  if (chosen.empty()) return std::nullopt;
  Placement placement{.window = window};
  placement.grants.reserve(chosen.size());
  for (const Offer& offer : chosen) {
    std::optional<Grant> grant =
        demand.GrantFor(ledger.node(offer.node).type, offer.room, free(offer.node));
    if (!grant) return std::nullopt;
    grant->node = offer.node;
    placement.grants.push_back(*grant);
  }
  return placement;
}

}  // namespace sluice::sched
