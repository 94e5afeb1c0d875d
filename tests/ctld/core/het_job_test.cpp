#include "ctld/core/het_job.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ctld/core/job_control.h"
#include "ctld/core/node_admin.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

constexpr const char* kQuiet = "SlurmdTimeout=0\nSchedulerParameters=requeue_delay=1\n";
constexpr JobId Next(JobId id) { return JobId{Raw(id) + 1}; }

TEST(HetJobs, StartTogetherAndKeepTheirPlaceMeanwhile) {
  TestController cluster(kQuiet);
  const JobId blocker = cluster.Submit("min_nodes: 3 cpus_per_task: 4 time_limit: 30");
  const JobId het = cluster.SubmitHet({"cpus_per_task: 4", "min_nodes: 3 cpus_per_task: 4"});
  const JobId long_one = cluster.Submit("time_limit: 40");
  const JobId short_one = cluster.Submit("time_limit: 20");
  EXPECT_EQ(cluster.Show(het), "PENDING Resources");
  EXPECT_EQ(cluster.Show(Next(het)), "PENDING Resources");
  EXPECT_EQ(cluster.Show(long_one), "PENDING Priority");
  EXPECT_EQ(cluster.Show(short_one), "RUNNING n4");

  cluster.Wait(30min);
  EXPECT_EQ(cluster.Show(blocker), "TIMEOUT");
  EXPECT_TRUE(cluster.job(het).IsRunning() && cluster.job(Next(het)).IsRunning());
  EXPECT_FALSE(cluster.starts().contains({Next(het), 0}));
  cluster.Exit(het, 0);
  EXPECT_EQ(cluster.Show(Next(het)), "COMPLETED");
}

TEST(HetJobs, AComponentWithAChoiceLeavesTheOtherItsNode) {
  TestController cluster(kQuiet);
  const JobId het =
      cluster.SubmitHet({"cpus_per_task: 4", "required_nodes: 'n1' cpus_per_task: 4"});
  EXPECT_EQ(cluster.Show(het), "RUNNING n2");
  EXPECT_EQ(cluster.Show(Next(het)), "RUNNING n1");
}

TEST(HetJobs, WaitForAHeldComponentAndAreCancelledAsOne) {
  TestController cluster(kQuiet);
  const JobId het = cluster.SubmitHet({"", "hold: true"});
  EXPECT_EQ(cluster.Show(het), "PENDING JobHeldUser");
  const auto outcomes = cluster.Call(&SignalJobs, "filter { jobs { id: 1 het_offset: 1 } }");
  EXPECT_EQ(outcomes->outcomes(0).refusal().error(), "HET_COMPONENT");
  ASSERT_TRUE(cluster.Call(&ReleaseJobs, "jobs { id: 1 }").ok());
  EXPECT_TRUE(cluster.job(het).IsRunning());
  cluster.Cancel(het);
  EXPECT_EQ(cluster.Show(Next(het)), "CANCELLED");
}

TEST(HetJobs, AreRequeuedAsOneWhenANodeFails) {
  TestController cluster(kQuiet);
  const JobId het = cluster.SubmitHet({"cpus_per_task: 4", "cpus_per_task: 4"});
  ASSERT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n2' change: CHANGE_DOWN reason: 'smoke'").ok());
  cluster.Crash();
  cluster.Wait(1s);
  EXPECT_EQ(cluster.Show(het), "RUNNING n1");
  EXPECT_EQ(cluster.Show(Next(het)), "RUNNING n3");
  EXPECT_EQ(cluster.starts().at({het, 1}), 1);
}

RC_GTEST_PROP(HetJobs, AllRunInTheEndAndNeverInPart, ()) {
  TestController cluster(std::string(kQuiet) +
                         "PartitionName=shared Nodes=n[1-4] OverSubscribe=FORCE:2\n");
  const auto spec = [] {
    return fmt::format("min_nodes: {} cpus_per_task: {} time_limit: {} partition: '{}'",
                       *rc::gen::inRange(1, 3), *rc::gen::inRange(1, 5), *rc::gen::inRange(1, 4),
                       *rc::gen::element("batch", "batch", "shared"));
  };
  for (int round = 0; round < 8; ++round) {
    *rc::gen::arbitrary<bool>() ? cluster.Submit(spec()) : cluster.SubmitHet({spec(), spec()});
    if (*rc::gen::inRange(0, 8) == 0) cluster.Crash();
    cluster.Wait(Duration{*rc::gen::inRange(0, 60)});
  }
  cluster.Wait(30min);
  for (const auto& [id, job] : cluster.state().jobs) {
    RC_ASSERT(job.status.state() == v1::JOB_TIMEOUT);
    RC_ASSERT(job.status.start_time() == cluster.job(LeaderOf(job)).status.start_time());
  }
}

}  // namespace
}  // namespace sluice::core
