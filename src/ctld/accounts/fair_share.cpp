#include "ctld/accounts/fair_share.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sluice::accounts {
namespace {

double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

// The tree without the accounts that step aside.
struct Families {
  std::vector<size_t> parents;
  std::vector<double> shares_of_children;

  explicit Families(std::span<const Claimant> claimants)
      : parents(claimants.size()), shares_of_children(claimants.size()) {
    for (size_t i = 1; i < claimants.size(); ++i) {
      const size_t parent = claimants[i].parent;
      parents[i] = claimants[parent].uses_parent_share ? parents[parent] : parent;
      if (!claimants[i].uses_parent_share) shares_of_children[parents[i]] += claimants[i].shares;
    }
  }
};

class Ranking {
 public:
  Ranking(std::span<const Claimant> claimants, const Families& families,
          std::vector<FairShare>& results)
      : claimants_(claimants), results_(results), children_(claimants.size()) {
    for (size_t i = 1; i < claimants.size(); ++i) {
      users_ += claimants[i].is_user ? 1 : 0;
      if (claimants[i].is_user || !claimants[i].uses_parent_share)
        children_[families.parents[i]].push_back(i);
    }
    rank_ = next_rank_ = users_;
    Visit(children_[0], false);
  }

 private:
  // `tied`: the first of them shares the rank of the user before.
  void Visit(std::vector<size_t> siblings, bool tied) {
    std::ranges::sort(siblings, std::greater{}, [&](size_t i) {
      return std::pair(results_[i].level, claimants_[i].is_user);
    });
    for (auto one = siblings.begin(); one != siblings.end();) {
      const double level = results_[*one].level;
      if (one != siblings.begin()) tied = level == results_[*(one - 1)].level;
      if (claimants_[*one].is_user) {
        if (!tied) rank_ = next_rank_;
        results_[*one++].factor = rank_ / users_;
        --next_rank_;
        continue;
      }
      // The children of accounts that tie are ranked together.
      std::vector<size_t> merged;
      for (; one != siblings.end() && results_[*one].level == level; ++one)
        merged.insert(merged.end(), children_[*one].begin(), children_[*one].end());
      Visit(std::move(merged), tied);
    }
  }

  std::span<const Claimant> claimants_;
  std::vector<FairShare>& results_;
  std::vector<std::vector<size_t>> children_;
  double users_ = 0;
  double rank_ = 0;
  double next_rank_ = 0;
};

}  // namespace

std::vector<FairShare> FairTree(std::span<const Claimant> claimants) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Families families(claimants);
  std::vector<FairShare> results(claimants.size());
  results[0] = {.normalized_usage = 1, .effective_usage = 1};
  for (size_t i = 1; i < claimants.size(); ++i) {
    const Claimant& one = claimants[i];
    const size_t parent = families.parents[i];
    FairShare& own = results[i];
    own.normalized_usage = Ratio(one.usage, claimants[0].usage);
    own.effective_usage = Ratio(one.usage, claimants[parent].usage);
    if (one.uses_parent_share) {
      own.normalized_shares = results[parent].normalized_shares;
      own.level = kInfinity;
    } else if (one.shares > 0) {
      own.normalized_shares = one.shares / families.shares_of_children[parent];
      own.level = one.usage > 0 ? Ratio(own.normalized_shares, own.effective_usage) : kInfinity;
    }
  }
  const Ranking ranking(claimants, families, results);
  return results;
}

std::vector<FairShare> ClassicFairShare(std::span<const Claimant> claimants, uint32_t dampening) {
  const Families families(claimants);
  std::vector<FairShare> results(claimants.size());
  results[0] = {.normalized_shares = 1, .normalized_usage = 1, .effective_usage = 1};
  for (size_t i = 0; i < claimants.size(); ++i) {
    const Claimant& one = claimants[i];
    const size_t parent = families.parents[i];
    FairShare& own = results[i];
    if (i > 0) {
      const double part =
          one.uses_parent_share ? 1 : Ratio(one.shares, families.shares_of_children[parent]);
      own.normalized_shares = part * results[parent].normalized_shares;
      own.effective_usage = own.normalized_usage = Ratio(one.usage, claimants[0].usage);
      // It answers for its share of what its siblings have used.
      if (parent != 0)
        own.effective_usage += (results[parent].effective_usage - own.normalized_usage) * part;
    }
    if (own.normalized_shares > 0)
      own.factor =
          std::exp2(-own.effective_usage / own.normalized_shares / std::max(dampening, 1U));
  }
  return results;
}

}  // namespace sluice::accounts
