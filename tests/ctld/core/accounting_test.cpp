#include "ctld/core/accounting.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numbers>

#include "ctld/core/account_admin.h"
#include "ctld/core/cycle.h"
#include "ctld/core/explanation.h"
#include "ctld/core/job_control.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

std::string Account(const std::string& name, const std::string& more = "",
                    const std::string& parent = "root") {
  return fmt::format(
      "accounts {{ name: '{0}' }} associations {{ cluster: 'test' account: '{0}' parent: '{1}' {2} "
      "}} ",
      name, parent, more);
}

std::string Member(const std::string& user, const std::string& account,
                   const std::string& more = "shares: 1") {
  return fmt::format(
      "users {{ name: '{0}' }} associations {{ cluster: 'test' account: '{1}' user: '{0}' {2} }} ",
      user, account, more);
}

std::string Limit(const std::string& kind, const std::string& tres, int value) {
  return fmt::format("limits {{ kind: {} tres: '{}' value: {} }} ", kind, tres, value);
}

std::string Rules(const std::string& rules) { return "shares: 1 rules { " + rules + " }"; }

class AccountedCluster : public TestController {
 public:
  AccountedCluster(const std::string& conf, const std::string& records)
      : TestController("AccountingStorageEnforce=limits\nSlurmdTimeout=0\n" + conf) {
    INVARIANT(Change("put { " + records + " }").empty());
  }

  std::string_view Change(const std::string& change, Caller caller = kRoot) {
    GrantRights(*state().book, caller);
    return ErrorOf(Call(&ChangeAccounts, change, caller));
  }

  double RawUsage(const std::string& account) {
    const v1::ShareListing listing = *Call(&ListShares, "");
    return std::ranges::find(listing.shares(), account, &v1::ShareListing::Share::account)
        ->raw_usage();
  }
};

TEST(Usage, DecaysByHalfLivesWhateverHappensBetween) {
  AccountedCluster cluster("PriorityDecayHalfLife=60\nPriorityCalcPeriod=7\n",
                           Account("lab") + Member("alice", "lab"));
  const JobId job = cluster.Submit("cpus_per_task: 4 time_limit: 600");
  cluster.Wait(25min);
  cluster.Crash();
  cluster.Wait(35min);
  cluster.Exit(job, 0);
  cluster.Wait(1h);
  cluster.Crash();
  cluster.Wait(1h);
  ASSERT_EQ(cluster.Change("remove { users { name: 'alice' } associations { cluster: 'test' "
                           "account: 'lab' user: 'alice' } }"),
            "");
  cluster.Crash();

  // 4 CPUs for one half-life come to 4 * 3600 * (1 - 1/2) / ln 2, and two more half-lives pass.
  EXPECT_NEAR(cluster.RawUsage("lab"), 4 * 3600 * 0.5 / std::numbers::ln2 / 4, 1e-6);
}

TEST(Usage, IsBilledByWeightsAndFactorAndNotWhileSuspended) {
  AccountedCluster cluster(
      "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=DAILY\n"
      "PartitionName=paid Nodes=n1 TRESBillingWeights=CPU=2,Mem=0.5G\n",
      Account("lab") + Member("alice", "lab") + "qos { name: 'cheap' usage_factor: 0.25 }");
  const JobId job =
      cluster.Submit("partition: 'paid' qos: 'cheap' cpus_per_task: 3 memory_per_node: 2048");
  cluster.Wait(10min);
  ASSERT_TRUE(cluster.Call(&SuspendJobs, "jobs { id: 1 }").ok());
  cluster.Wait(1h);
  ASSERT_TRUE(cluster.Call(&ResumeJobs, "jobs { id: 1 }").ok());
  cluster.Wait(10min);
  cluster.Exit(job, 0);
  cluster.Wait(10min);
  EXPECT_DOUBLE_EQ(cluster.RawUsage("lab"), (3 * 2 + 2 * 0.5) * 0.25 * 1200);
  cluster.Wait(23h);
  EXPECT_EQ(cluster.RawUsage("lab"), 0);
}

TEST(Usage, AddsUpThoughTheClockIsSetBack) {
  AccountedCluster cluster("PriorityDecayHalfLife=0\n", Account("lab") + Member("alice", "lab"));
  const JobId before = cluster.Submit("");
  cluster.Wait(30min);
  Advance(cluster.state(), cluster.now() - 20min);
  const JobId after = cluster.Submit("");
  cluster.Crash();
  cluster.Wait(2min);
  cluster.Exit(before, 0);
  cluster.Exit(after, 0);
  cluster.Wait(5min);
  EXPECT_EQ(cluster.RawUsage("lab"), (12 + 2) * 60);
}

TEST(Usage, FollowsARenamedUser) {
  AccountedCluster cluster("PriorityDecayHalfLife=0\n", Account("lab") + Member("alice", "lab"));
  cluster.Submit("time_limit: 1");
  cluster.Wait(1min);
  ASSERT_EQ(cluster.Change(
                "remove { associations { cluster: 'test' account: 'lab' user: 'alice' } } put { " +
                Member("alicia", "lab", "id: 4") + "}"),
            "");
  cluster.Crash();
  const v1::ShareListing::Share share = *cluster.Call(&ListShares, "")->shares().rbegin();
  EXPECT_EQ(share.user(), "alicia");
  EXPECT_EQ(share.raw_usage(), 60);
}

TEST(FairShare, BusyAccountsEndUpWithUsageInTheRatioOfTheirShares) {
  AccountedCluster cluster("PriorityWeightFairshare=1000\nPriorityDecayHalfLife=1-0\n",
                           Account("two", "shares: 2") + Account("one", "shares: 1") +
                               Member("alice", "two") + Member("bob", "one"));
  for (const Caller& user : {kBob, kAlice})
    cluster.Submit("array: '0-999' cpus_per_task: 4 time_limit: 30", user);
  cluster.Wait(36h);

  std::map<std::string, double> seconds;
  for (const auto& [id, job] : cluster.state().jobs)
    seconds[std::string(job.spec->account())] +=
        static_cast<double>(RunTime(job.status, cluster.now()).count());
  EXPECT_EQ(seconds["two"] + seconds["one"], 4 * 36 * 3600);
  EXPECT_NEAR(seconds["two"] / seconds["one"], 2, 0.1);
}

TEST(Limits, ABudgetEndsItsJobsTheMomentThatItRunsOut) {
  AccountedCluster cluster(
      "PriorityDecayHalfLife=0\n",
      Account("lab", Rules(Limit("GRP_TRES_MINS", "cpu", 100))) + Member("alice", "lab"));
  const JobId first = cluster.Submit("cpus_per_task: 2");
  cluster.Wait(11min);
  const JobId second = cluster.Submit("cpus_per_task: 4");
  cluster.Wait(13min - 1s);
  EXPECT_TRUE(cluster.job(first).IsRunning());
  cluster.Wait(1s);
  EXPECT_EQ(cluster.Show(first), "TIMEOUT");
  EXPECT_EQ(cluster.Show(second), "TIMEOUT");

  const JobId third = cluster.Submit("");
  EXPECT_EQ(cluster.Show(third), "PENDING AssocGrpCPUMinutesLimit");
  const v1::Explanation::BlockingLimit limit = cluster.Call(&Explain, "id: 3")->blocking_limits(0);
  EXPECT_EQ(limit.owner(), "account lab");
  EXPECT_EQ(limit.used(), 100);
  ASSERT_EQ(cluster.Change("reset_usage { associations { cluster: 'test' account: 'lab' } }"), "");
  EXPECT_EQ(cluster.Show(third), "RUNNING n1");
}

TEST(Limits, ASmallJobDoesNotTakeWhatALimitHasLeftForAPlannedOne) {
  AccountedCluster cluster("", Account("lab") + Member("bob", "lab") +
                                   Member("alice", "lab", Rules(Limit("GRP_TRES", "cpu", 4))));
  cluster.Submit("required_nodes: 'n1' cpus_per_task: 4 time_limit: 30", kBob);
  const JobId planned = cluster.Submit("required_nodes: 'n1' cpus_per_task: 4");
  const JobId small = cluster.Submit("");
  EXPECT_EQ(cluster.Show(small), "PENDING Priority");
  EXPECT_EQ(cluster.state().planner->PlaceOf(small), nullptr);
  cluster.Wait(30min);
  EXPECT_EQ(cluster.Show(planned), "RUNNING n1");
  EXPECT_EQ(cluster.Show(small), "PENDING AssocGrpCpuLimit");
}

TEST(Limits, TheComponentsOfAHeterogeneousJobCountTogether) {
  AccountedCluster cluster(
      "", Account("lab") + Member("alice", "lab", Rules(Limit("GRP_TRES", "cpu", 4))));
  const JobId first = cluster.Submit("");
  const JobId het = cluster.SubmitHet({"tasks: 2", "tasks: 2"});
  EXPECT_EQ(cluster.Show(het), "PENDING AssocGrpCpuLimit");
  cluster.Exit(first, 0);
  EXPECT_EQ(cluster.Show(het), "RUNNING n1");
}

TEST(Limits, AWholeNodeCountsAsWhatItHas) {
  AccountedCluster cluster(
      "", Account("lab", Rules(Limit("MAX_TRES_PER_JOB", "cpu", 2))) + Member("alice", "lab"));
  EXPECT_EQ(cluster.Show(cluster.Submit("sharing: SHARING_EXCLUSIVE")),
            "PENDING AssocMaxCpuPerJobLimit");
}

TEST(Limits, OnlySoManyJobsGainWithAge) {
  AccountedCluster cluster(
      "PriorityWeightAge=1000\nPriorityMaxAge=100\nPriorityCalcPeriod=1\n",
      Account("lab", Rules(Limit("MAX_JOBS_ACCRUE", "", 1) + Limit("MAX_JOBS", "", 0))) +
          Member("alice", "lab"));
  const JobId first = cluster.Submit("");
  const JobId second = cluster.Submit("");
  cluster.Wait(50min);
  EXPECT_NEAR(cluster.job(first).status.priority(), 500, 10);
  EXPECT_EQ(cluster.job(second).status.priority(), 1);
  cluster.Cancel(first);
  cluster.Wait(20min);
  EXPECT_NEAR(cluster.job(second).status.priority(), 200, 10);
}

RC_GTEST_PROP(Limits, AreNeverExceededAndLeaveNothingCounted, ()) {
  const int cpus = *rc::gen::inRange(4, 12);
  const int jobs = *rc::gen::inRange(1, 4);
  AccountedCluster cluster(
      "", Account("top", Rules(Limit("GRP_TRES", "cpu", cpus) + Limit("GRP_TRES", "node", 3))) +
              Account("lab", Rules(Limit("MAX_JOBS", "", jobs)), "top") + Member("alice", "lab") +
              Member("bob", "top"));
  for (int step = 0; step < 15; ++step) {
    cluster.Submit(fmt::format("tasks: {} time_limit: {} array: '{}'", *rc::gen::inRange(1, 5),
                               *rc::gen::inRange(1, 5), *rc::gen::element("", "", "0-2")),
                   *rc::gen::element(kAlice, kBob));
    if (*rc::gen::inRange(0, 8) == 0) cluster.Crash();
    cluster.Wait(Duration{*rc::gen::inRange(0, 90)});
    int held = 0;
    int of_alice = 0;
    std::set<NodeIndex> nodes;
    for (const auto& [id, job] : cluster.state().jobs) {
      if (!job.IsActive()) continue;
      held += static_cast<int>(job.status.cpus());
      of_alice += job.spec->uid() == kAlice.uid ? 1 : 0;
      nodes.insert(job.nodes.begin(), job.nodes.end());
    }
    RC_ASSERT(held <= cpus && of_alice <= jobs && nodes.size() <= 3U);
  }
  cluster.Wait(3h);
  RC_ASSERT(cluster.state().unfinished_jobs == 0U);
  for (const auto& [name, meter] : cluster.state().accounting->meters)
    RC_ASSERT(meter.submitted == 0 && meter.accruing == 0 && meter.nodes.empty() &&
              meter.dimensions[kCpuDimension].held == 0);
}

TEST(Accounts, AChangeThatFailsAnywhereChangesNothing) {
  AccountedCluster cluster("", Account("lab") + Account("sub", "", "lab") + Member("alice", "lab"));
  cluster.Submit("hold: true");
  const std::string before = cluster.Call(&ListAccounts, "")->DebugString();
  const auto with = [&](const std::string& put, const std::string& more = "") {
    return cluster.Change("put { " + Account("fine") + put + " } " + more);
  };
  EXPECT_EQ(with(Account("lost", "", "nowhere")), "INVALID_REQUEST");
  EXPECT_EQ(with(Account("lab", "", "sub")), "INVALID_REQUEST");
  EXPECT_EQ(with(Account("lab", Rules(Limit("GRP_TRES", "bananas", 1)))), "INVALID_REQUEST");
  EXPECT_EQ(with(Account("lab", Rules("default_qos: 'x'")) + "qos { name: 'x' }"),
            "NO_DEFAULT_QOS");
  EXPECT_EQ(with("qos { name: 'a' preempt: 'b' } qos { name: 'b' preempt: 'a' }"),
            "PREEMPTION_LOOP");
  EXPECT_EQ(with("", "remove { associations { cluster: 'test' account: 'lab' user: 'alice' } }"),
            "JOBS_ACTIVE");
  EXPECT_EQ(with("", "version: 1"), "STALE_VERSION");
  EXPECT_EQ(with("", "dry_run: true"), "");
  cluster.Crash();
  EXPECT_EQ(cluster.Call(&ListAccounts, "")->DebugString(), before);
}

TEST(Accounts, ACoordinatorStaysBelowTheirAccount) {
  AccountedCluster cluster("", Account("lab", Rules(Limit("MAX_JOBS", "", 5))) + Account("other") +
                                   Member("alice", "lab") +
                                   "users { name: 'alice' coordinates: 'lab' } qos { name: 'x' }");
  const auto put = [&](const std::string& records, const Caller& caller = kAlice) {
    return cluster.Change("put { " + records + " }", caller);
  };
  EXPECT_EQ(put(Account("sub", "", "lab") + Member("bob", "sub", Rules(Limit("MAX_JOBS", "", 5)))),
            "");
  EXPECT_EQ(put(Member("bob", "sub", Rules(Limit("MAX_JOBS", "", 6)))), "COORDINATOR_LIMIT");
  for (const std::string& forbidden :
       {Account("lab"), Account("sub", "", "other"), Account("other", "", "lab"),
        Member("bob", "other"), Member("bob", "sub", Rules("qos: '+x'")),
        std::string("qos { name: 'y' }"),
        std::string("users { name: 'alice' coordinates: ['lab', 'other'] }"),
        std::string("users { name: 'carol' admin_level: OPERATOR }")}) {
    EXPECT_EQ(put(forbidden), "ACCESS_DENIED") << forbidden;
  }
  EXPECT_EQ(put("users { name: 'bob' burst_off: true }", kBob), "");
  EXPECT_EQ(
      put(Member("bob", "sub", Rules(Limit("MAX_JOBS", "", 5) + "default_qos: 'normal'")), kBob),
      "");
  EXPECT_EQ(put(Member("bob", "sub", "shares: 9"), kBob), "ACCESS_DENIED");
}

}  // namespace
}  // namespace sluice::core
