#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ctld/core/explanation.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/node_link.h"
#include "ctld/core/node_reboot.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* kAllOfN1 = "required_nodes: 'n1' cpus_per_task: 4 ";

class Cluster : public TestController {
 public:
  explicit Cluster(const std::string& conf = "")
      : TestController("SlurmdTimeout=0\nRebootProgram=/sbin/reboot\n" + conf) {}

  const Node& n1() { return state().inventory.nodes[0]; }

  void Report(const std::string& node, const std::string& report) {
    Receive(state(), node,
            Proto<v1::NodeMessage>("report { attempt { job_id: 1 } " + report + " }"));
    Settle();
  }
};

TEST(UnkillableProcess, DrainsItsNodeUntilItIsGone) {
  Cluster cluster;
  cluster.set_slow_nodes(true);
  const JobId stuck = cluster.Submit("");
  cluster.Report("n1", "phase: PHASE_ENDED exit {} unkillable: 'pid 7 (dd), state D'");
  const JobId next = cluster.Submit("required_nodes: 'n1'");
  EXPECT_THAT(cluster.n1().record.reason(), HasSubstr("pid 7 (dd), state D"));
  EXPECT_EQ(cluster.Show(stuck), "COMPLETING");
  EXPECT_TRUE(cluster.job(next).IsPending());
  EXPECT_THAT(cluster.Call(&Explain, "id: 1")->awaited(0).phase(), HasSubstr("pid 7"));

  cluster.Clean(stuck);
  EXPECT_EQ(cluster.n1().record.reason(), "");
  EXPECT_EQ(cluster.Show(next), "RUNNING n1");
}

TEST(UnkillableProcess, DoesNotTakeAnOperatorsDrainWithIt) {
  Cluster cluster;
  cluster.set_slow_nodes(true);
  const JobId stuck = cluster.Submit("");
  ASSERT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n1' change: CHANGE_DRAIN reason: 'fan'").ok());
  cluster.Report("n1", "phase: PHASE_ENDED exit {} unkillable: 'pid 7'");
  cluster.Clean(stuck);
  EXPECT_TRUE(cluster.n1().record.drain());
  EXPECT_EQ(cluster.n1().record.reason(), "fan");
}

TEST(Strays, SendAJobElsewhereAtOnce) {
  Cluster cluster("SlurmdParameters=stray_processes=drain\n");
  const JobId job = cluster.Submit("sharing: SHARING_EXCLUSIVE requeue: false min_nodes: 2");
  EXPECT_EQ(cluster.job(job).notes.run().unready_size(), 2);
  cluster.Report("n2", "phase: PHASE_CLEAN fault: FAULT_STRAYS detail: 'bob runs pid 9'");
  EXPECT_EQ(cluster.Show(job), "RUNNING n[1,3]");
  EXPECT_EQ(cluster.state().inventory.nodes[1].record.reason(), "bob runs pid 9");
}

TEST(Reboot, WaitsForTheJobsAndEndsWhenTheNodeIsBack) {
  Cluster cluster;
  const JobId first = cluster.Submit(kAllOfN1);
  const JobId second = cluster.Submit(kAllOfN1);
  EXPECT_EQ(ErrorOf(cluster.Call(&RebootNodes, "nodes: 'n1'", kAlice)), "ACCESS_DENIED");
  ASSERT_TRUE(cluster.Call(&RebootNodes, "nodes: 'n1'").ok());
  EXPECT_FALSE(cluster.n1().IsRebooting());
  cluster.Exit(first, 0);
  cluster.Crash();
  EXPECT_EQ(cluster.n1().record.reason(), "reboot requested : reboot issued");
  EXPECT_TRUE(cluster.job(second).IsPending());
  cluster.Reconnect("n1", true);
  EXPECT_EQ(cluster.Show(second), "RUNNING n1");
  EXPECT_EQ(cluster.n1().record.reason(), "");
}

TEST(Reboot, CanBeCancelledEndDownOrTimeOut) {
  Cluster cluster("ReturnToService=2\n");
  const JobId job = cluster.Submit("");
  ASSERT_TRUE(cluster.Call(&RebootNodes, "nodes: 'n1' asap: true").ok());
  EXPECT_FALSE(cluster.n1().InService());
  ASSERT_TRUE(cluster.Call(&RebootNodes, "nodes: 'n1' cancel: true").ok());
  cluster.Exit(job, 0);
  EXPECT_TRUE(cluster.n1().TakesJobs());

  ASSERT_TRUE(cluster.Call(&RebootNodes, "nodes: 'n[1-2]' next_state: NEXT_DOWN reason: 'x'").ok());
  cluster.Reconnect("n1", true);
  EXPECT_TRUE(cluster.n1().record.down());
  EXPECT_THAT(cluster.n1().record.reason(), HasSubstr("reboot complete"));
  cluster.Wait(60s);
  EXPECT_THAT(cluster.state().inventory.nodes[1].record.reason(), HasSubstr("reboot timed out"));
}

TEST(SystemCpus, AreLeftOutOfEveryShare) {
  Cluster cluster("NodeName=s1 CPUs=4 RealMemory=4000 CpuSpecList=0,2\nPartitionName=s Nodes=s1\n");
  const JobId first = cluster.Submit("partition: 's'");
  cluster.Crash();
  const JobId second = cluster.Submit("partition: 's'");
  EXPECT_EQ(cluster.job(first).status.shares(0).cpu_ids(), "1");
  EXPECT_EQ(cluster.job(second).status.shares(0).cpu_ids(), "3");
  EXPECT_TRUE(cluster.job(cluster.Submit("partition: 's'")).IsPending());
}

}  // namespace
}  // namespace sluice::core
