#include "noded/cgroup/limits.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <fstream>

#include "noded/cgroup/files.h"
#include "noded/launch/allotment.h"
#include "tests/common/scratch_folder.h"

namespace sluice::node::cgroup {
namespace {

constexpr int64_t kMiB = 1 << 20;

Policy Constraining(bool ram, bool swap) {
  Policy policy;
  policy.set_constrain_ram(ram);
  policy.set_constrain_swap(swap);
  policy.set_allowed_ram(110);
  policy.set_allowed_swap(50);
  policy.set_max_ram(90);
  policy.set_max_swap(100);
  policy.set_min_ram(30);
  policy.set_node_memory(1000);
  return policy;
}

TEST(MemoryLimits, StayBetweenTheFloorAndTheNodesShare) {
  const Policy policy = Constraining(true, false);
  EXPECT_EQ(MemoryLimitsFor(policy, 100).ram, 110 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(policy, 1).ram, 30 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(policy, 1000).ram, 900 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(policy, 0).ram, 900 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(policy, 100).swap, std::nullopt);
  EXPECT_EQ(MemoryLimitsFor(Constraining(false, false), 100).ram, std::nullopt);
}

TEST(MemoryLimits, SwapAloneBoundsMemoryToo) {
  EXPECT_EQ(MemoryLimitsFor(Constraining(true, true), 100).swap, 50 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(Constraining(true, true), 100).ram, 110 * kMiB);
  EXPECT_EQ(MemoryLimitsFor(Constraining(false, true), 100).ram, 150 * kMiB);
}

TEST(CgroupUsage, ThePeakOfSeveralTasksOnlyBoundsTheLargest) {
  const ScratchFolder folder;
  std::ofstream(folder / "cpu.stat") << "usage_usec 12\nuser_usec 7\nsystem_usec 5\n";
  std::ofstream(folder / "memory.peak") << "400\n";
  const auto corrected = [&](int tasks, int64_t largest) {
    StepUsage usage;
    usage.set_max_rss_bytes(largest);
    CorrectUsage(folder / "", tasks, usage);
    return usage;
  };
  EXPECT_EQ(corrected(1, 10).user_cpu_microseconds(), 7);
  EXPECT_EQ(corrected(1, 10).system_cpu_microseconds(), 5);
  EXPECT_EQ(corrected(1, 10).max_rss_bytes(), 400);
  EXPECT_EQ(corrected(4, 10).max_rss_bytes(), 100);
  EXPECT_EQ(corrected(4, 250).max_rss_bytes(), 250);
}

TEST(Allotment, WithholdsOnlyDevicesThatNoUnitOfTheShareHas) {
  const NodeConfig node{
      .gres = {{.name = "gpu", .type = "a", .files = {"/dev/null,/dev/zero"}},
               {.name = "gpu", .type = "b", .files = {"", "/dev/full,/dev/zero", "/etc/passwd"}}}};
  v1::NodeShare share;
  share.add_gres()->set_name("gpu");
  share.mutable_gres(0)->add_devices(2);
  const Allotment given = AllotmentOf(share, node);
  struct stat null {};
  ASSERT_EQ(stat("/dev/null", &null), 0);
  ASSERT_EQ(given.withheld_size(), 1);
  EXPECT_EQ(makedev(given.withheld(0).major_number(), given.withheld(0).minor_number()),
            null.st_rdev);
}

}  // namespace
}  // namespace sluice::node::cgroup
