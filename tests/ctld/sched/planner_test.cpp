#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ctld/sched/lessons.h"
#include "tests/ctld/sched/test_cluster.h"

namespace sluice::sched {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

const NodeType kPlain{.cpus = 4, .memory = 4000};
constexpr ReservationId kFirst{1};
constexpr ReservationId kSecond{2};

Site Plain(size_t nodes, Policy policy = {}) {
  return {.nodes = std::vector(nodes, kPlain), .policy = std::move(policy)};
}

// Partition 1 preempts partition 0.
Site TwoTiers(size_t nodes, Preemptible how = Preemptible::kByEnding) {
  Site site = Plain(nodes);
  site.partitions = {{.preemptible = how}, {.tier = 2}};
  return site;
}

Ask Whole(uint32_t nodes, Duration length = 60min) {
  return {.layout = {.min_nodes = nodes, .max_nodes = nodes, .whole_nodes = true},
          .length = length};
}
Ask Cpus(uint32_t cpus, Duration length = 60min) {
  return {.layout = {.max_nodes = 1, .cpus_per_task = cpus}, .length = length};
}
Ask On(std::vector<NodeIndex> nodes, Ask ask) {
  ask.ways.front().nodes = std::move(nodes);
  return ask;
}
Ask Urgent(Ask ask) {
  for (Way& way : ask.ways) way.partition = 1;
  return ask;
}
Ask In(ReservationId reservation, Ask ask) {
  ask.rights.reservation = reservation;
  return ask;
}

// Submits the job and lets the planner answer.
JobId Try(TestCluster& cluster, const Ask& ask) {
  const JobId job = cluster.Submit(ask);
  cluster.Schedule();
  return job;
}

std::string Where(const TestCluster& cluster, JobId job) {
  if (!cluster.IsRunning(job)) return "nowhere";
  const std::string text = Describe(cluster.running.at(job).placement);
  return text.substr(text.find(' ') + 1);
}

Reservation OfCores(const TestCluster& cluster, ReservationId id, std::string_view cores) {
  const IndexSet cpus = *IndexSet::Parse(cores);
  const Resources amount{{static_cast<int64_t>(cpus.size()) * kPartsPerCpu}};
  return {
      id, {{kEpoch, kEpoch + 10h}}, NodeSet(cluster.ledger.node_count()), {{0, {amount, cpus}}}};
}

TEST(Timeline, FindsGapsBetweenWhatIsTaken) {
  const auto at = [](int seconds) { return FromUnix(seconds); };
  Timeline timeline;
  timeline.Reset({{4, 100}}, 2);
  timeline.Take({{3, 0}}, {at(10), at(20)});
  timeline.Take({{0, 80}}, {at(15), at(40)});

  EXPECT_EQ(timeline.FreeThroughout({at(0), at(10)}), (Resources{{4, 100}}));
  EXPECT_EQ(timeline.FreeThroughout({at(0), at(16)}), (Resources{{1, 20}}));
  EXPECT_EQ(timeline.EarliestFit({{2}}, 10s, at(0)), at(0));
  EXPECT_EQ(timeline.EarliestFit({{2}}, 11s, at(0)), at(20));
  EXPECT_EQ(timeline.EarliestFit({{2, 50}}, 11s, at(0)), at(40));
  EXPECT_EQ(timeline.EarliestFit({{2, 50}}, 11s, at(0), at(39)), kNever);
  EXPECT_EQ(timeline.EarliestFit({{5}}, 1s, at(0)), kNever);
  EXPECT_EQ(timeline.FitsUntil({{1, 50}}, at(0)), at(15));
  EXPECT_EQ(timeline.FitsSince({{2}}, at(50)), at(20));
}

TEST(Lessons, AFailureRulesOutOnlyLargerJobs) {
  Frontier frontier;
  for (const Size size : {Size{100, 50s}, Size{300, 30s}, Size{400, 10s}, Size{200, 20s}}) {
    frontier.Add(size);
  }
  EXPECT_TRUE(frontier.Covers({100, 50s}));
  EXPECT_TRUE(frontier.Covers({350, 20s}));
  EXPECT_TRUE(frontier.Covers({400, 10s}));
  EXPECT_FALSE(frontier.Covers({99, 99s}));
  EXPECT_FALSE(frontier.Covers({199, 49s}));
  EXPECT_FALSE(frontier.Covers({399, 19s}));
}

TEST(Lessons, AQueueOfFallingSizesTakesFewTries) {
  int tries = 0;
  const auto fits = [&](Size size) { return ++tries, size.memory <= 700; };
  Misfits misfits;
  for (Mebibytes memory = 100'000; memory > 700; --memory) {
    const Size size{memory, Duration{memory}};
    if (!misfits.Covers(size) && !fits(size)) misfits.Add(size, fits);
  }
  EXPECT_LT(tries, 100);
  EXPECT_FALSE(misfits.Covers({700, 100h}));
}

TEST(Backfill, ShortJobPassesABlockedWideOneAndALongOneDoesNot) {
  TestCluster cluster(Plain(4));
  Try(cluster, Whole(3));
  const JobId wide = Try(cluster, Whole(4));
  const JobId slow = Try(cluster, Cpus(1, 61min));
  const JobId quick = Try(cluster, Cpus(1, 60min));

  EXPECT_TRUE(cluster.IsRunning(quick));
  EXPECT_EQ(cluster.PlannedStart(wide), kEpoch + 60min);
  EXPECT_EQ(cluster.PlannedStart(slow), kEpoch + 120min);
  EXPECT_EQ(cluster.WaitOf(wide), Wait::kResources);
  EXPECT_EQ(cluster.WaitOf(slow), Wait::kPriority);
}

TEST(Backfill, APlaceHoldsCoresAndNotTheNode) {
  TestCluster cluster(Plain(1));
  Try(cluster, Cpus(2, 10min));
  Try(cluster, Cpus(3));
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, Cpus(1, 120min))));
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, Cpus(1, 120min))));
}

TEST(Backfill, PlacesTakeNodesThatFreeUpLastAndStartsTheTightestGap) {
  TestCluster cluster(Plain(4));
  Try(cluster, On({0}, Whole(1)));
  Try(cluster, On({1}, Whole(1)));
  Try(cluster, On({0, 1, 3}, Whole(3, 10min)));
  const JobId pair = Try(cluster, On({0, 1, 2}, Whole(2)));
  EXPECT_EQ(Describe(cluster.planner.PlaceOf(pair)->placement), "+4200..+7800 n0:4 n1:4");
  EXPECT_THAT(cluster.NodesOf(Try(cluster, Whole(1, 30min))), ElementsAre(3));
  EXPECT_THAT(cluster.NodesOf(Try(cluster, Whole(1, 10h))), ElementsAre(2));
}

TEST(Backfill, DepthLimitsPlacesButNotWhoMayStart) {
  TestCluster cluster(Plain(2, {.reserve_depth = 2}));
  Try(cluster, Whole(1));
  for (int i = 0; i < 2000; ++i) cluster.Submit(Whole(2));
  const JobId last = cluster.Submit(Cpus(1, 5min));
  EXPECT_GT(cluster.Schedule(100), 20);
  EXPECT_TRUE(cluster.IsRunning(last));
  EXPECT_THAT(cluster.planner.places(), SizeIs(2));
}

TEST(Backfill, DepthZeroHoldsNothingBack) {
  TestCluster cluster(Plain(2, {.reserve_depth = 0}));
  Try(cluster, Whole(1));
  Try(cluster, Whole(2));
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, Cpus(1, 100h))));
}

TEST(Backfill, ShortestFirstOrdersTheJobsWithoutAPlace) {
  TestCluster cluster(Plain(2, {.reserve_depth = 1, .shortest_first = true}));
  cluster.Submit(Whole(1));
  cluster.Submit(Whole(2));
  cluster.Submit(Whole(1, 30min));
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, Whole(1, 20min))));
}

TEST(Backfill, AJobThatOverstaysDoesNotCostTheNextOneItsPlace) {
  TestCluster cluster(Plain(2));
  Try(cluster, Whole(1, 10min));
  const JobId wide = Try(cluster, Whole(2, 10min));
  cluster.now += 30min;
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, Cpus(1))));
  EXPECT_EQ(cluster.PlannedStart(wide), cluster.now + 1s);
}

TEST(Backfill, ThePlanStaysVisibleWhileItIsExtended) {
  TestCluster cluster(Plain(1));
  Try(cluster, Whole(1));
  const JobId next = Try(cluster, Whole(1));
  cluster.Submit(Whole(1));
  cluster.Submit(Whole(1));
  cluster.planner.Run(cluster.now, cluster, 1);
  ASSERT_TRUE(cluster.planner.HasWork());
  EXPECT_TRUE(cluster.planner.places().contains(next));
}

TEST(Backfill, TimeMinTakesTheLongestGap) {
  TestCluster cluster(Plain(2));
  cluster.SetReservations({{kFirst, {{kEpoch + 15min, kEpoch + 9h}}, cluster.Nodes({0})},
                           {kSecond, {{kEpoch + 45min + 30s, kEpoch + 9h}}, cluster.Nodes({1})}});
  Ask ask = Cpus(1, 120min);
  ask.min_length = 10min;
  EXPECT_EQ(Describe(cluster.running.at(Try(cluster, ask)).placement), "+0..+2700 n1:1");
}

TEST(Builtin, ABlockedJobClosesOnlyItsPartition) {
  Site site = Plain(3, {.backfill = false});
  site.partitions = {{.nodes = {0, 1}}, {.nodes = {2}}};
  TestCluster cluster(site);
  Try(cluster, Whole(1));
  Try(cluster, Whole(2));
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, Cpus(1, 1min))));
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, Urgent(Cpus(1)))));
}

TEST(Builtin, AJobDoesNotCloseThePartitionToItself) {
  TestCluster cluster(Plain(2, {.backfill = false}));
  Try(cluster, Whole(1));
  EXPECT_EQ(Where(cluster, Try(cluster, {.ways = {{.nodes = {0}}, {.nodes = {1}}}})), "n1:1");
}

TEST(Alternatives, AJobKeepsTheEarliestOfItsPlaces) {
  Site site = Plain(2);
  site.partitions = {{.nodes = {0}}, {.nodes = {1}}};
  TestCluster cluster(site);
  Try(cluster, Whole(1, 9h));
  Try(cluster, Urgent(Whole(1, 1h)));
  const JobId job = Try(cluster, {.ways = {{0}, {1}}});
  EXPECT_EQ(cluster.PlannedStart(job), kEpoch + 1h);
  EXPECT_FALSE(cluster.planner.IsClaimed(0));
}

TEST(Arrays, StartInSlicesAndTakeFewPlaces) {
  TestCluster cluster(Plain(10));
  const JobId array = cluster.Submit({.copies = 1'000'000});
  EXPECT_GE(cluster.Schedule(1), 40);
  EXPECT_THAT(cluster.running, SizeIs(40));
  EXPECT_THAT(cluster.planner.places().at(array), SizeIs(kMaxPlacesPerArray));
}

TEST(Selection, TasksFillNodesOrSpreadEvenly) {
  TestCluster cluster(Plain(4));
  EXPECT_EQ(Where(cluster, Try(cluster, {.layout = {.tasks = 6}})), "n0:4 n1:2");
  const Layout even{.min_nodes = 2, .max_nodes = 2, .tasks = 4, .even_tasks = true};
  EXPECT_EQ(Where(cluster, Try(cluster, {.layout = even})), "n1:2 n2:2");
}

TEST(Selection, AFixedNodeCountPassesOverSmallGapsButNotOverLightNodes) {
  Site site = Plain(4);
  site.nodes[3].cpus = 16;
  TestCluster cluster(site);
  cluster.ledger.SetWeight(3, 10);
  Try(cluster, Cpus(3));
  const Layout layout{.min_nodes = 2, .max_nodes = 2, .tasks = 8};
  EXPECT_EQ(Where(cluster, Try(cluster, {.layout = layout})), "n1:4 n2:4");
}

TEST(Selection, CoresAreGivenWholeAndMemoryLimitsTasks) {
  TestCluster cluster({.nodes = std::vector(2, NodeType{8, 1, 2, 2, 4000})});
  EXPECT_EQ(Where(cluster, Try(cluster, Cpus(3))), "n0:4");
  const Layout layout{.tasks = 4, .memory_basis = MemoryBasis::kCpu};
  EXPECT_EQ(Where(cluster, Try(cluster, {.layout = layout, .memory = 1500})), "n0:2 n1:2");
}

TEST(Selection, ContiguousJobsWaitForNeighbours) {
  TestCluster cluster(Plain(3));
  Try(cluster, On({1}, Whole(1)));
  Ask ask = Whole(2);
  ask.layout.contiguous = true;
  EXPECT_EQ(cluster.PlannedStart(Try(cluster, ask)), kEpoch + 60min);
}

TEST(Selection, AJobStaysUnderTheFullestSwitchThatHoldsIt) {
  TestCluster cluster(Plain(6));
  cluster.ledger.SetSwitches(
      {{cluster.Nodes({}), 1}, {cluster.Nodes({0, 1, 2}), 0}, {cluster.Nodes({3, 4, 5}), 0}});
  Try(cluster, On({3}, Whole(1)));
  EXPECT_THAT(cluster.NodesOf(Try(cluster, Whole(2))), ElementsAre(4, 5));
}

TEST(Selection, SharedCpusCarryAsManyJobsAsAllowed) {
  TestCluster cluster(Plain(1));
  Ask ask = Cpus(4);
  ask.layout.jobs_per_cpu = 3;
  ask.copies = 5;
  Try(cluster, ask);
  EXPECT_THAT(cluster.running, SizeIs(3));
}

TEST(Selection, JobsThatShareCpusDoNotStarveOneThatDoesNot) {
  TestCluster cluster(Plain(1));
  Ask half = Cpus(1);
  half.layout.jobs_per_cpu = 2;
  const std::vector<JobId> first{Try(cluster, half), Try(cluster, half), Try(cluster, half),
                                 Try(cluster, half)};
  const JobId whole = Try(cluster, Cpus(2));
  half.copies = 100;
  Try(cluster, half);
  for (const JobId job : first) {
    cluster.Finish(job);
    cluster.Schedule();
  }
  EXPECT_TRUE(cluster.IsRunning(whole));
}

TEST(Selection, GpusOfTheWantedTypeAreGivenOutOnce) {
  NodeType type = kPlain;
  type.gres = {{kGpu, 2, 1, true, true}, {kGpu, 3, 2, true, true}};
  TestCluster cluster({.nodes = {type}});
  Ask ask;
  ask.layout.gres = {{.name = kGpu, .type = 3, .per_node = 1, .is_gpu = true}};
  Try(cluster, ask);
  const JobId second = Try(cluster, ask);
  EXPECT_EQ(cluster.ledger.Find(0, second)->assignment.devices.at(1).ToString(), "1");
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, ask)));
  ask.layout.gres.front().type = kAnyType;
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, ask)));
}

TEST(Selection, AnExclusiveUserSharesOnlyWithThemselves) {
  TestCluster cluster(Plain(2));
  Try(cluster, {.rights = {.user = 1, .exclusive_user = true}});
  EXPECT_EQ(Where(cluster, Try(cluster, {.rights = {.user = 2}})), "n1:1");
  EXPECT_EQ(Where(cluster, Try(cluster, {.rights = {.user = 1}})), "n0:1");
}

TEST(Licenses, AreHeldForAPlannedJob) {
  Site site = Plain(4);
  site.licenses = {3};
  TestCluster cluster(site);
  const auto seats = [&](int64_t count, Duration length) {
    return Try(cluster, {.layout = {.max_nodes = 1, .licenses = {{4, count}}}, .length = length});
  };
  seats(2, 60min);
  const JobId all = seats(3, 60min);
  EXPECT_EQ(cluster.WaitOf(all), Wait::kLicenses);
  EXPECT_EQ(cluster.PlannedStart(all), kEpoch + 60min);
  EXPECT_FALSE(cluster.IsRunning(seats(1, 90min)));
  EXPECT_TRUE(cluster.IsRunning(seats(1, 30min)));
}

TEST(Reservations, GiveEachWaitItsReason) {
  TestCluster cluster(Plain(3));
  const std::vector<Interval> soon{{kEpoch + 30min, kEpoch + 90min}};
  cluster.SetReservations(
      {{kFirst, soon, cluster.Nodes({0})}, {kSecond, soon, cluster.Nodes({1}), {}, true}});
  cluster.SetUsable(2, false);
  const JobId reserved = Try(cluster, On({0}, Cpus(1)));
  EXPECT_EQ(cluster.WaitOf(reserved), Wait::kReserved);
  EXPECT_EQ(cluster.PlannedStart(reserved), kEpoch + 90min);
  EXPECT_EQ(cluster.WaitOf(Try(cluster, On({1}, Cpus(1)))), Wait::kMaintenance);
  EXPECT_EQ(cluster.WaitOf(Try(cluster, On({2}, Cpus(1)))), Wait::kUnavailable);
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, Cpus(1, 30min))));
}

TEST(Reservations, TheirJobsArePlannedOnlyWhileTheyAreOpen) {
  TestCluster cluster(Plain(1));
  cluster.SetReservations(
      {{kFirst, {{kEpoch, kEpoch + 1h}, {kEpoch + 24h, kEpoch + 25h}}, cluster.Nodes({0})}});
  Try(cluster, In(kFirst, Whole(1)));
  EXPECT_EQ(cluster.PlannedStart(Try(cluster, In(kFirst, Whole(1)))), kEpoch + 24h);
  EXPECT_EQ(cluster.PlannedStart(Try(cluster, In(kFirst, Whole(1)))), kNever);
}

TEST(Reservations, TwoCanShareTheCoresOfANode) {
  TestCluster cluster(Plain(1));
  cluster.SetReservations({OfCores(cluster, kFirst, "0-1"), OfCores(cluster, kSecond, "2-3")});
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, Cpus(1))));
  const JobId job = Try(cluster, In(kSecond, Cpus(2)));
  ASSERT_TRUE(cluster.IsRunning(job));
  EXPECT_EQ(cluster.ledger.Find(0, job)->assignment.cpus.ToString(), "2-3");
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, In(kSecond, Cpus(1)))));
  EXPECT_TRUE(cluster.IsRunning(Try(cluster, In(kFirst, Cpus(2)))));
}

TEST(Preemption, TakesOneVictimIfOneWillDoAndHoldsWhatItFrees) {
  TestCluster cluster(TwoTiers(2));
  for (int i = 0; i < 4; ++i) Try(cluster, Cpus(1));
  const JobId large = Try(cluster, Cpus(4));
  const JobId urgent = Try(cluster, Urgent(Cpus(3)));
  EXPECT_THAT(cluster.victims, ElementsAre(large));

  const JobId behind = Try(cluster, Cpus(2, 1min));
  cluster.AdvanceTo(kEpoch + 5s);
  cluster.Schedule();
  EXPECT_EQ(Where(cluster, urgent), "n1:3");
  EXPECT_FALSE(cluster.IsRunning(behind));
}

TEST(Preemption, UsesIdleCpusOnOtherNodesFirst) {
  TestCluster cluster(TwoTiers(3));
  for (NodeIndex node = 0; node < 3; ++node) {
    for (int i = 0; i < 3; ++i) Try(cluster, On({node}, Cpus(1)));
  }
  Try(cluster, Urgent({.layout = {.tasks = 4}}));
  EXPECT_THAT(cluster.victims, SizeIs(1));
}

TEST(Preemption, AJobWithAlternativesPreemptsOnceAndOnlyIfItMust) {
  TestCluster cluster(TwoTiers(2));
  Ask either = Whole(1);
  either.ways = {{1, {0}}, {1, {1}}};
  Try(cluster, Whole(1));
  const JobId first = Try(cluster, either);
  EXPECT_THAT(cluster.victims, IsEmpty());

  cluster.Finish(first);
  Try(cluster, Whole(1));
  Try(cluster, either);
  EXPECT_THAT(cluster.victims, SizeIs(1));
}

TEST(Preemption, ABackfilledJobPreemptsToo) {
  TestCluster cluster(TwoTiers(4));
  Try(cluster, Urgent(Whole(1)));
  const JobId spare = Try(cluster, Whole(3, 30min));
  Try(cluster, Urgent(Whole(4)));
  Try(cluster, Urgent(Cpus(1, 90min)));
  EXPECT_THAT(cluster.victims, IsEmpty());
  Try(cluster, Urgent(Cpus(1, 5min)));
  EXPECT_THAT(cluster.victims, ElementsAre(spare));
}

TEST(Preemption, GainsNothingFromAJobOnReservedCores) {
  TestCluster cluster(TwoTiers(1));
  cluster.SetReservations({OfCores(cluster, kFirst, "0-2")});
  ASSERT_TRUE(cluster.IsRunning(Try(cluster, In(kFirst, Cpus(3)))));
  Try(cluster, Urgent(Cpus(2)));
  EXPECT_THAT(cluster.victims, IsEmpty());
}

TEST(Preemption, SuspendingFreesCpusButNotMemory) {
  TestCluster cluster(TwoTiers(1, Preemptible::kBySuspending));
  Ask ask = Cpus(4);
  ask.memory = 3000;
  const JobId low = Try(cluster, ask);
  cluster.Cancel(Try(cluster, Urgent(ask)));
  EXPECT_THAT(cluster.victims, IsEmpty());

  ask.memory = 1000;
  const JobId high = Try(cluster, Urgent(ask));
  EXPECT_TRUE(cluster.IsRunning(high));
  EXPECT_FALSE(cluster.ledger.CanResume(0, low));
  cluster.Finish(high);
  EXPECT_FALSE(cluster.IsRunning(Try(cluster, Cpus(1))));
  EXPECT_TRUE(cluster.ledger.CanResume(0, low));
}

TEST(Preemption, AJobDoesNotResumeBesideAnExclusiveUser) {
  TestCluster cluster(TwoTiers(1, Preemptible::kBySuspending));
  const JobId low = Try(cluster, {.rights = {.user = 1}});
  ASSERT_TRUE(
      cluster.IsRunning(Try(cluster, Urgent({.rights = {.user = 2, .exclusive_user = true}}))));
  EXPECT_FALSE(cluster.ledger.CanResume(0, low));
}

TEST(Preemption, ANewJobLeavesASuspendedOneItsCpus) {
  TestCluster cluster(TwoTiers(2, Preemptible::kBySuspending));
  const JobId low = Try(cluster, {.layout = {.min_nodes = 2, .max_nodes = 2, .cpus_per_task = 2}});
  Try(cluster, Urgent(On({0}, Cpus(4))));
  ASSERT_EQ(Where(cluster, Try(cluster, Cpus(2))), "n1:2");
  EXPECT_TRUE(cluster.ledger.CanResume(1, low));
}

}  // namespace
}  // namespace sluice::sched
