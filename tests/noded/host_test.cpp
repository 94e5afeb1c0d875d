// How the daemon finds its place: its node, its cgroups and its controller.
#include "noded/host.h"

#include <gtest/gtest.h>

#include "noded/cgroup_tree.h"
#include "noded/dial.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

TEST(Host, TheNodeIsFoundByItsHostName) {
  const Config config = *ParseConfig(
      {{"slurm.conf", "ClusterName=x SlurmctldHost=c\nNodeName=a NodeHostname=box\nNodeName=b"}});
  EXPECT_EQ(*NodeOnHost(config, "box.example.org"), "a");
  EXPECT_EQ(*NodeOnHost(config, "b"), "b");
  EXPECT_FALSE(NodeOnHost(config, "c").ok());
}

TEST(CgroupTree, ItIsBesideTheDaemonAndNeverInVersionOne) {
  const std::string v1 = "40 36 0:30 / /cg/cpu rw - cgroup cgroup rw,cpu\n";
  const std::string mixed = v1 + "46 36 0:42 / /cg/unified rw shared:9 - cgroup2 cgroup2 rw\n";
  const std::string bound = "46 36 0:42 /pod /cg rw - cgroup2 cgroup2 rw\n";

  EXPECT_EQ(*LocateCgroupTree(mixed, "1:cpu:/x\n0::/system.slice/slurmd.service\n", "n1"),
            "/cg/unified/system.slice/sluice-n1");
  EXPECT_EQ(*LocateCgroupTree(mixed, "0::/\n", "n1"), "/cg/unified/sluice-n1");
  EXPECT_EQ(*LocateCgroupTree(bound, "0::/pod/daemon\n", "n1"), "/cg/sluice-n1");
  EXPECT_FALSE(LocateCgroupTree(bound, "0::/podium\n", "n1").ok());
  EXPECT_FALSE(LocateCgroupTree(v1, "1:cpu:/\n", "n1").ok());
}

TEST(Dial, PausesStartShortAndStayBounded) {
  EXPECT_EQ(RedialPause(milliseconds{0}, 0), milliseconds{5});
  EXPECT_EQ(RedialPause(milliseconds{800}, 255), milliseconds{100});
  EXPECT_EQ(RedialPause(std::chrono::days{9}, 255), milliseconds{2000});
}

}  // namespace
}  // namespace sluice::node
