#include "ctld/accounts/fair_share.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>

namespace sluice::accounts {
namespace {

using testing::DoubleEq;
using testing::Pointwise;

Claimant Account(size_t parent, uint32_t shares) { return {.parent = parent, .shares = shares}; }
Claimant User(size_t parent, uint32_t shares, double usage) {
  return {.parent = parent, .is_user = true, .shares = shares, .usage = usage};
}

std::vector<Claimant> Summed(std::vector<Claimant> tree) {
  for (size_t i = tree.size() - 1; i > 0; --i) tree[tree[i].parent].usage += tree[i].usage;
  return tree;
}

std::vector<double> UserFactors(const std::vector<Claimant>& tree) {
  const std::vector<FairShare> results = FairTree(Summed(tree));
  std::vector<double> factors;
  for (size_t i = 0; i < tree.size(); ++i) {
    if (tree[i].is_user) factors.push_back(results[i].factor);
  }
  return factors;
}

TEST(FairTree, AnAccountsStandingOutweighsItsUsers) {
  // The accounts have levels 0.6/0.75 and 0.4/0.25. Within the first, the users have 0.5/0.033 and
  // 0.5/0.967; within the second, 0.75/0.9 and 0.25/0.1.
  const std::vector<Claimant> tree = {{},
                                      Account(0, 60),
                                      Account(0, 40),
                                      User(1, 1, 10),
                                      User(1, 1, 290),
                                      User(2, 3, 90),
                                      User(2, 1, 10)};
  EXPECT_THAT(UserFactors(tree), Pointwise(DoubleEq(), {0.5, 0.25, 0.75, 1.0}));
  const std::vector<FairShare> results = FairTree(Summed(tree));
  EXPECT_DOUBLE_EQ(results[1].level, 0.8);
  EXPECT_DOUBLE_EQ(results[6].level, 2.5);
  EXPECT_DOUBLE_EQ(results[6].normalized_usage, 0.025);
}

TEST(FairTree, TheUsersOfAccountsThatTieAreRankedTogether) {
  EXPECT_THAT(UserFactors({{},
                           Account(0, 1),
                           Account(0, 1),
                           User(1, 1, 10),
                           User(1, 1, 90),
                           User(2, 1, 40),
                           User(2, 1, 60)}),
              Pointwise(DoubleEq(), {1.0, 0.25, 0.75, 0.5}));
}

TEST(FairTree, AnAccountWithItsParentsShareStepsAside) {
  std::vector<Claimant> tree = {{}, Account(0, 1), User(1, 1, 10), User(1, 1, 30), User(0, 1, 20)};
  tree[1].uses_parent_share = true;
  EXPECT_THAT(UserFactors(tree), Pointwise(DoubleEq(), {1.0, 1.0 / 3, 2.0 / 3}));
}

TEST(ClassicFairShare, HalvesWithEachShareUsed) {
  const std::vector<FairShare> results = ClassicFairShare(
      Summed({{}, Account(0, 1), User(0, 1, 50), User(1, 1, 50), User(1, 1, 0)}), 1);
  EXPECT_DOUBLE_EQ(results[2].factor, 0.5);
  EXPECT_DOUBLE_EQ(results[3].factor, 0.25);
  // Half of what its sibling has used counts against it.
  EXPECT_DOUBLE_EQ(results[4].factor, 0.5);
}

RC_GTEST_PROP(FairTree, WithoutTiesUsersAreInTheOrderOfTheLevelsOnTheirPaths, ()) {
  std::vector<Claimant> tree(1);
  const auto accounts = *rc::gen::inRange<size_t>(1, 8);
  const auto shares = [] { return *rc::gen::inRange<uint32_t>(1, 50); };
  while (tree.size() < accounts)
    tree.push_back(Account(*rc::gen::inRange<size_t>(0, tree.size()), shares()));
  for (size_t i = 0; i < 3 * accounts; ++i)
    tree.push_back(User(i % accounts, shares(), std::sqrt(*rc::gen::inRange(1, 1000) + 0.013 * i)));
  tree = Summed(tree);

  const auto path_of = [&](size_t at) {
    std::vector<double> levels;
    for (; at != 0; at = tree[at].parent) {
      double all_shares = 0;
      for (size_t i = 1; i < tree.size(); ++i)
        all_shares += tree[i].parent == tree[at].parent ? tree[i].shares : 0;
      levels.insert(levels.begin(),
                    tree[at].shares / all_shares * tree[tree[at].parent].usage / tree[at].usage);
    }
    return levels;
  };
  const std::vector<FairShare> results = FairTree(tree);
  for (size_t a = accounts; a < tree.size(); ++a) {
    double not_above = 0;
    for (size_t b = accounts; b < tree.size(); ++b) not_above += path_of(b) <= path_of(a) ? 1 : 0;
    RC_ASSERT(results[a].factor == not_above / static_cast<double>(3 * accounts));
  }
}

}  // namespace
}  // namespace sluice::accounts
