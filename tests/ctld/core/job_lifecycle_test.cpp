#include "ctld/core/job_lifecycle.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ctld/core/job_control.h"
#include "ctld/core/node_admin.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

constexpr const char* kAllOfN1 = "required_nodes: 'n1' cpus_per_task: 4 ";

TEST(Lifecycle, TheExitStatusDecidesTheState) {
  TestController cluster;
  const JobId good = cluster.Submit("");
  const JobId bad = cluster.Submit("");
  cluster.Wait(90s);
  cluster.Exit(good, 0);
  cluster.Exit(bad, 3);

  EXPECT_EQ(cluster.Show(good), "COMPLETED");
  EXPECT_EQ(cluster.Show(bad), "FAILED");
  EXPECT_EQ(cluster.job(bad).status.exit().code(), 3);
  EXPECT_EQ(RunTime(cluster.job(bad).status, cluster.now()), 90s);
}

TEST(Lifecycle, ResourcesReturnOnlyWhenTheNodeIsClean) {
  TestController cluster;
  cluster.set_slow_nodes(true);
  const JobId first = cluster.Submit(kAllOfN1);
  const JobId second = cluster.Submit(kAllOfN1);
  cluster.Exit(first, 0, /*linger=*/true);
  cluster.Wait(10min);
  EXPECT_EQ(cluster.Show(first), "COMPLETING");
  EXPECT_EQ(cluster.Show(second), "PENDING Resources");

  cluster.Clean(first);
  EXPECT_EQ(cluster.Show(first), "COMPLETED");
  EXPECT_EQ(cluster.Show(second), "RUNNING n1");
}

TEST(Lifecycle, SuspensionDoesNotCountTowardsTheTimeLimit) {
  TestController cluster;
  const JobId job = cluster.Submit("time_limit: 10");
  cluster.Wait(4min);
  ASSERT_TRUE(cluster.Call(&SuspendJobs, "jobs { id: 1 }").ok());
  cluster.Wait(30min);
  EXPECT_EQ(cluster.Show(job), "SUSPENDED n1");
  ASSERT_TRUE(cluster.Call(&ResumeJobs, "jobs { id: 1 }").ok());

  cluster.Wait(6min - 1s);
  EXPECT_EQ(cluster.Show(job), "RUNNING n1");
  cluster.Wait(1s);
  EXPECT_EQ(cluster.Show(job), "TIMEOUT");
}

TEST(Lifecycle, ACancelledJobStaysCancelledHoweverItsScriptEnds) {
  TestController cluster;
  cluster.set_slow_nodes(true);
  const JobId job = cluster.Submit("");
  cluster.Cancel(job);
  cluster.Exit(job, 0);
  EXPECT_EQ(cluster.Show(job), "CANCELLED");
}

TEST(Lifecycle, OnlyTheOwnerOrAnOperatorCancels) {
  TestController cluster;
  const JobId job = cluster.Submit("");
  const auto outcomes = cluster.Call(&SignalJobs, "filter { jobs { id: 1 } }", kBob);
  EXPECT_TRUE(outcomes->outcomes(0).has_refusal());
  EXPECT_EQ(cluster.Show(job), "RUNNING n1");
}

TEST(Lifecycle, ASilentNodeLosesItsJobsAfterSlurmdTimeout) {
  TestController cluster("SlurmdTimeout=300\nSchedulerParameters=requeue_delay=0\n");
  const JobId again = cluster.Submit("");
  const JobId once = cluster.Submit("requeue: false");
  cluster.Silence("n1");
  cluster.Wait(299s);
  EXPECT_EQ(cluster.Show(again), "RUNNING n1");

  cluster.Wait(1s);
  EXPECT_EQ(cluster.Show(again), "RUNNING n2");
  EXPECT_EQ(cluster.job(again).status.restarts(), 1);
  EXPECT_EQ(cluster.Show(once), "NODE_FAIL");
}

TEST(Lifecycle, ANodeThatComesBackGetsNoJobUntilTheGivenUpOnesAreGone) {
  TestController cluster("ReturnToService=1\n");
  cluster.set_slow_nodes(true);
  const JobId lost = cluster.Submit("requeue: false");
  cluster.Silence("n1");
  cluster.Wait(10min);
  cluster.Reconnect("n1");
  const JobId next = cluster.Submit(kAllOfN1);
  EXPECT_TRUE(cluster.job(next).IsPending());

  cluster.Clean(lost);
  EXPECT_EQ(cluster.Show(next), "RUNNING n1");
}

TEST(Crash, ALaunchThatWasLostIsRepeated) {
  TestController cluster;
  cluster.LoseOrders();
  const JobId job = cluster.Submit("");
  EXPECT_TRUE(cluster.starts().empty());
  cluster.Crash();
  EXPECT_EQ(cluster.starts().at({job, 0}), 1);
}

TEST(Crash, ALaunchIsNotRepeatedToANodeThatMayHaveForgottenIt) {
  TestController cluster;
  const JobId job = cluster.Submit("requeue: false");
  cluster.Reconnect("n1", /*lost_spool=*/true);
  EXPECT_EQ(cluster.Show(job), "NODE_FAIL");
  EXPECT_EQ(cluster.starts().at({job, 0}), 1);
}

TEST(Crash, ARetriedSubmissionMakesOneJob) {
  TestController cluster;
  const JobId job = *cluster.TrySubmit("", kAlice, "once");
  cluster.Crash();
  EXPECT_EQ(*cluster.TrySubmit("", kAlice, "once"), job);
  EXPECT_NE(*cluster.TrySubmit("", kBob, "once"), job);
}

TEST(Arrays, AMillionWaitingTasksAreOneRecordAndTheThrottleHolds) {
  TestController cluster("MaxArraySize=1000001\n");
  cluster.Submit("array: '1-1000000%3'");
  EXPECT_EQ(cluster.state().jobs.size(), 4);
  cluster.Exit(JobId{2}, 0);
  cluster.Crash();
  EXPECT_EQ(cluster.state().jobs.size(), 5);
  EXPECT_EQ(cluster.job(JobId{1}).status.array().task_ids(), "5-1000000");
  EXPECT_EQ(cluster.Show(JobId{1}), "PENDING JobArrayTaskLimit");
}

std::string RandomSpec(const State& state) {
  std::string spec = fmt::format("min_nodes: {} cpus_per_task: {} time_limit: {} partition: '{}'",
                                 *rc::gen::inRange(1, 4), *rc::gen::inRange(1, 5),
                                 *rc::gen::inRange(1, 20), *rc::gen::element("batch", "urgent"));
  if (*rc::gen::inRange(0, 5) == 0) spec += " array: '0-3%2'";
  if (*rc::gen::inRange(0, 4) == 0 && !state.jobs.empty())
    spec +=
        fmt::format(" dependency: 'afterany:{}'", *rc::gen::inRange(0U, Raw(state.last_job)) + 1);
  return spec;
}

void ActAtRandom(TestController& cluster) {
  const State& state = cluster.state();
  const JobId id{*rc::gen::inRange(0U, Raw(state.last_job) + 1) + 1};
  const Job* job = state.FindJob(id);
  const std::string filter = fmt::format("jobs {{ id: {} }}", id);
  const std::string node = fmt::format("n{}", *rc::gen::inRange(1, 5));
  const int action = *rc::gen::inRange(0, 14);
  if (action < 3) std::ignore = cluster.TrySubmit(RandomSpec(state));
  if (action == 3 && job != nullptr && job->IsRunning()) cluster.Exit(id, *rc::gen::inRange(0, 2));
  if (action == 4 && job != nullptr) cluster.Cancel(id);
  if (action == 5) std::ignore = cluster.Call(&RequeueJobs, "filter {" + filter + "}");
  if (action == 6) std::ignore = cluster.Call(&SuspendJobs, filter);
  if (action == 7) std::ignore = cluster.Call(&ResumeJobs, filter);
  if (action == 8) cluster.Wait(Duration{*rc::gen::inRange(1, 400)});
  if (action == 9) cluster.Silence(node);
  if (action == 10) cluster.Reconnect(node, *rc::gen::inRange(0, 3) == 0);
  if (action == 11) cluster.LoseOrders();
  if (action >= 12) cluster.Crash();
}

RC_GTEST_PROP(Crash, WhateverHappensEveryJobEndsAndNoAttemptStartsTwice, ()) {
  TestController cluster(
      fmt::format("ReturnToService=2\nPreemptType=preempt/partition_prio\nPreemptMode={}\n"
                  "PartitionName=urgent Nodes=n[1-4] PriorityTier=5 PreemptMode=OFF\n",
                  *rc::gen::element("REQUEUE", "CANCEL", "SUSPEND,GANG")));
  for (int step = 0; step < 40; ++step) {
    const size_t known = cluster.state().jobs.size();
    ActAtRandom(cluster);
    RC_ASSERT(cluster.state().jobs.size() >= known);
    for (const NodeIndex node : cluster.state().inventory.all)
      RC_ASSERT(cluster.state().ledger->node(node).free[sched::Resources::kMemory] >= 0);
  }
  cluster.Crash();
  for (const char* node : {"n1", "n2", "n3", "n4"}) {
    cluster.Reconnect(node);
    std::ignore =
        cluster.Call(&UpdateNodes, fmt::format("nodes: '{}' change: CHANGE_RESUME", node));
  }
  for (const auto& [id, job] : cluster.state().jobs) {
    if (job.IsSuspended() && !job.notes.run().suspended_by_preemption()) cluster.Cancel(id);
  }
  for (int hour = 0; hour < 20 && cluster.state().unfinished_jobs > 0; ++hour) cluster.Wait(1h);

  for (const auto& [id, job] : cluster.state().jobs) {
    RC_LOG() << Label(job) << " " << cluster.Show(id) << "\n";
    RC_ASSERT(job.IsDone());
  }
  for (const auto& [attempt, count] : cluster.starts()) RC_ASSERT(count == 1);
  for (const NodeIndex node : cluster.state().inventory.all)
    RC_ASSERT(cluster.state().ledger->node(node).holds.empty());
}

}  // namespace
}  // namespace sluice::core
