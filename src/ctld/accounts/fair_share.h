// From shares and usage to the fair-share factor of a job's priority.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sluice::accounts {

// One association. The first is the root, and each comes after its parent.
struct Claimant {
  size_t parent = 0;
  bool is_user = false;
  // An account then steps aside for its children, and a user stands where the account does.
  bool uses_parent_share = false;
  uint32_t shares = 1;
  // With that of all below it.
  double usage = 0;
};

struct FairShare {
  double normalized_shares = 0;
  double normalized_usage = 0;
  double effective_usage = 0;
  double level = 0;
  // From 0 to 1.
  double factor = 0;
};

// Fair Tree. An association's level is its part of its siblings' shares over its part of their
// usage. Users are ranked by walking the tree, higher levels first, so that every user of an
// account that is owed more comes before every user of one that is owed less. Ties share a rank.
std::vector<FairShare> FairTree(std::span<const Claimant> claimants);

// PriorityFlags=NO_FAIR_TREE: the factor halves each time that usage grows by the share.
std::vector<FairShare> ClassicFairShare(std::span<const Claimant> claimants, uint32_t dampening);

}  // namespace sluice::accounts
