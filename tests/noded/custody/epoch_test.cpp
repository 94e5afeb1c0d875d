#include "noded/custody/epoch.h"

#include <gtest/gtest.h>

#include "tests/common/scratch_folder.h"

namespace sluice::node {
namespace {

// With a store's id, it is the first of a stream.
v1::NodeOrder Order(uint64_t epoch, const std::string& store_id = "") {
  v1::NodeOrder order;
  order.set_epoch(epoch);
  if (!store_id.empty()) order.mutable_welcome()->set_store_id(store_id);
  return order;
}

TEST(EpochGuard, ADeposedLeaderIsRefusedEvenAfterARestart) {
  const ScratchFolder folder;
  EpochGuard guard(folder / "epoch");
  EXPECT_TRUE(guard.Admit(Order(4, "a")).ok());
  EXPECT_TRUE(guard.Admit(Order(5, "a")).ok());
  EXPECT_FALSE(guard.Admit(Order(4)).ok());

  EpochGuard restarted(folder / "epoch");
  EXPECT_FALSE(restarted.Admit(Order(4, "a")).ok());
  EXPECT_TRUE(restarted.Admit(Order(5, "a")).ok());
}

TEST(EpochGuard, AnotherStoreCountsAfresh) {
  const ScratchFolder folder;
  EpochGuard guard(folder / "epoch");
  EXPECT_TRUE(guard.Admit(Order(9, "a")).ok());
  EXPECT_TRUE(guard.Admit(Order(0, "b")).ok());
  EXPECT_TRUE(guard.Admit(Order(0)).ok());
}

}  // namespace
}  // namespace sluice::node
