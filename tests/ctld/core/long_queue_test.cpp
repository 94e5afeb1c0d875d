#include <gtest/gtest.h>

#include "ctld/core/cycle.h"
#include "ctld/core/job_update.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

TEST(LongQueue, EqualRequestsShareOneCopyUntilOneIsChanged) {
  TestController cluster;
  const JobId first = cluster.Submit("name: 'same' hold: true");
  const JobId other = cluster.Submit("name: 'other' hold: true");
  const JobId second = cluster.Submit("name: 'same' hold: true");
  EXPECT_EQ(cluster.job(first).spec, cluster.job(second).spec);
  cluster.Crash();
  EXPECT_EQ(cluster.job(first).spec, cluster.job(second).spec);
  EXPECT_EQ(cluster.job(other).spec->name(), "other");

  const FilteredUpdate renaming{Proto<v1::UpdateJobsRequest>(
      fmt::format("filter {{ jobs {{ id: {} }} }} changes {{ name: 'new' }}", first))};
  ASSERT_EQ(ErrorOf(ApplyUpdate(cluster.state(), kAlice, renaming)), "");
  EXPECT_EQ(cluster.job(first).spec->name(), "new");
  EXPECT_EQ(cluster.job(second).spec->name(), "same");
}

TEST(LongQueue, AUsersFirstSingletonSeesTheNamesakesThatCameBeforeIt) {
  TestController cluster;
  const JobId ended = cluster.Submit("name: 'same'");
  cluster.Exit(ended, 0);
  const JobId running = cluster.Submit("name: 'same'");
  cluster.Submit("name: 'same'", kBob);
  cluster.Submit("name: 'other'");
  const JobId singleton = cluster.Submit("name: 'same' hold: true");
  EXPECT_TRUE(cluster.state().namesakes.empty());

  const FilteredUpdate update{Proto<v1::UpdateJobsRequest>(fmt::format(
      "filter {{ jobs {{ id: {} }} }} changes {{ dependency: 'singleton' hold: false }}",
      singleton))};
  ASSERT_EQ(ErrorOf(ApplyUpdate(cluster.state(), kAlice, update)), "");
  cluster.Settle();
  EXPECT_EQ(cluster.Show(singleton), "PENDING Dependency");
  cluster.Crash();
  EXPECT_EQ(cluster.Show(singleton), "PENDING Dependency");
  cluster.Exit(running, 0);
  EXPECT_TRUE(cluster.job(singleton).IsRunning());
}

TEST(LongQueue, PrioritiesAreRefreshedInSlicesAndNothingStartsBetweenThem) {
  TestController cluster(
      "PriorityType=priority/multifactor\nPriorityWeightAge=1000\nPriorityMaxAge=10\n"
      "PriorityCalcPeriod=1\nSlurmdTimeout=0\n");
  cluster.Submit("min_nodes: 4 sharing: SHARING_EXCLUSIVE");
  const JobId first = cluster.Submit("");
  const JobId second = cluster.Submit("");
  State& state = cluster.state();
  Advance(state, cluster.now() + Duration{30});
  const Time last_pass = state.last_pass;
  while (cluster.job(first).status.priority() == 1) Schedule(state, 1);
  EXPECT_EQ(cluster.job(second).status.priority(), 1);
  EXPECT_EQ(state.last_pass, last_pass);
  EXPECT_TRUE(HasWork(state));

  cluster.Settle();
  EXPECT_EQ(cluster.job(second).status.priority(), 50);
  EXPECT_EQ(cluster.Show(first), "PENDING Resources");
  EXPECT_EQ(cluster.Show(second), "PENDING Priority");
}

TEST(LongQueue, AWideJobKeepsItsTurnUntilAbsentNodesStopResponding) {
  for (const std::string scheduler : {"backfill", "builtin"}) {
    TestController cluster("SchedulerType=sched/" + scheduler + "\n");
    cluster.Submit("min_nodes: 3 sharing: SHARING_EXCLUSIVE time_limit: 60");
    cluster.Submit("min_nodes: 4 sharing: SHARING_EXCLUSIVE time_limit: 60");
    const JobId later = cluster.Submit("time_limit: 120");
    cluster.Silence("n1");
    cluster.Crash();
    cluster.Wait(Duration{5});
    EXPECT_TRUE(cluster.job(later).IsPending()) << scheduler;
    cluster.Wait(Minutes{1});
    EXPECT_EQ(cluster.Show(later), "RUNNING n4") << scheduler;
  }
}

}  // namespace
}  // namespace sluice::core
