#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ctld/core/configure.h"
#include "ctld/core/job_control.h"
#include "ctld/core/journal.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/reservation_admin.h"
#include "ctld/store/history_scan.h"
#include "ctld/store/usage_report.h"
#include "tests/ctld/test_controller.h"

namespace sluice::store {
namespace {

using core::kTestEpoch;
using core::TestController;
using namespace std::chrono_literals;

constexpr int64_t kHour = 3600;

v1::UsageReport Report(TestController& cluster, Duration from, Duration to) {
  v1::UsageRequest request;
  request.set_start_time(ToUnix(kTestEpoch + from));
  request.set_end_time(ToUnix(kTestEpoch + to));
  return *SumUsage(cluster.store(), request, cluster.now(), [](const auto&) { return true; });
}

v1::UsageReport::Cluster Cpus(const v1::UsageReport& report) {
  return *std::ranges::find(report.cluster(), "cpu", &v1::UsageReport::Cluster::tres);
}

int64_t CpuSeconds(const v1::UsageReport& report, const std::string& user) {
  int64_t seconds = 0;
  for (const v1::UsageReport::Row& row : report.rows()) {
    if (row.user() == user)
      seconds += std::ranges::find(row.tres(), "cpu", &v1::Tres::name)->count();
  }
  return seconds;
}

TEST(UsageReport, DividesWhatTheClusterHad) {
  TestController cluster("SlurmdTimeout=0\n");
  cluster.Submit("required_nodes: 'n1' cpus_per_task: 4 time_limit: 90");
  cluster.Submit("required_nodes: 'n1' cpus_per_task: 2 time_limit: 600", core::kBob);
  cluster.Wait(2h);
  ASSERT_TRUE(cluster.Call(&core::UpdateNodes, "nodes: 'n4' change: CHANGE_DOWN reason: 'x'").ok());
  ASSERT_TRUE(cluster
                  .Call(&core::CreateReservation,
                        "minutes: 30 nodes { items: 'n[2-3]' } users { items: 'root' } flags: "
                        "RESERVATION_MAINT")
                  .ok());
  cluster.Wait(1h);
  cluster.Crash();
  ASSERT_TRUE(cluster.Call(&core::UpdateNodes, "nodes: 'n4' change: CHANGE_RESUME").ok());
  cluster.Wait(2h);

  // The period begins before the cluster did, and ends while bob's job runs.
  const v1::UsageReport report = Report(cluster, -24h, 4h);
  EXPECT_EQ(CpuSeconds(report, "alice"), 6 * kHour);
  EXPECT_EQ(CpuSeconds(report, "bob"), 5 * kHour);
  const v1::UsageReport::Cluster cpus = Cpus(report);
  EXPECT_EQ(cpus.reported(), 64 * kHour);
  EXPECT_EQ(cpus.allocated(), 11 * kHour);
  EXPECT_EQ(cpus.down(), 4 * kHour);
  EXPECT_EQ(cpus.planned_down(), 4 * kHour);
  EXPECT_EQ(cpus.planned(), 3 * kHour);
  EXPECT_EQ(cpus.idle(), 42 * kHour);
  EXPECT_TRUE(Report(cluster, -24h, -1h).cluster().empty());
}

RC_GTEST_PROP(UsageReport, EqualsACountMadeEveryMinute, ()) {
  TestController cluster("SlurmdTimeout=0\nSchedulerParameters=requeue_delay=0\n");
  const int from = *rc::gen::inRange(0, 100);
  const int to = from + *rc::gen::inRange(1, 100);
  int64_t counted = 0;
  for (int minute = 0; minute < to; ++minute) {
    const int action = *rc::gen::inRange(0, 20);
    if (action < 2)
      cluster.Submit(fmt::format("tasks: {} time_limit: {}", *rc::gen::inRange(1, 12),
                                 *rc::gen::inRange(1, 90)));
    if (action == 2)
      std::ignore = cluster.Call(&core::RequeueJobs, "filter { states: JOB_RUNNING }");
    for (const auto& [id, job] : cluster.state().jobs)
      counted += minute >= from && job.IsRunning() ? job.status.cpus() * 60 : 0;
    cluster.Wait(1min);
  }
  const v1::UsageReport report = Report(cluster, Minutes{from}, Minutes{to});
  const v1::UsageReport::Cluster cpus = Cpus(report);
  RC_ASSERT(CpuSeconds(report, "alice") == counted);
  RC_ASSERT(cpus.allocated() == counted);
  RC_ASSERT(cpus.allocated() + cpus.planned() + cpus.idle() == int64_t{to - from} * 16 * 60);
}

TEST(HistoryScan, WalkingGivesWhatNotingDoes) {
  TestController cluster("FirstJobId=990\nMaxArraySize=2000\nSlurmdTimeout=0\n");
  cluster.Submit("array: '1-1100' time_limit: 1");
  cluster.Submit("time_limit: 1", core::kBob);
  cluster.Wait(70min);
  cluster.Submit("");
  const std::unique_ptr<Database> database = cluster.place().Connect();
  for (const auto& [request, count] : {std::pair<std::string, size_t>{"", 1102},
                                       {"filter { uids: 1001 }", 1101},
                                       {fmt::format("start_time: {}", ToUnix(cluster.now())), 1}}) {
    std::vector<uint32_t> ids[2];
    for (const size_t walks : {0, 1}) {
      HistoryScan scan = *HistoryScan::Begin(
          *database, *HistoryQuery::Create(core::Proto<v1::HistoryRequest>(request)),
          walks ? 0 : SIZE_MAX);
      v1::JobPage page;
      while (!scan.done()) ASSERT_TRUE(scan.NextPage(*database, page).ok());
      for (const v1::Job& job : page.jobs()) ids[walks].push_back(job.id());
    }
    EXPECT_EQ(ids[0].size(), count);
    EXPECT_EQ(ids[1], ids[0]);
  }
}

TEST(Purge, TakesOldJobsAndKeepsTheirIdsUsedUp) {
  TestController cluster(
      "SlurmdTimeout=0\nMinJobAge=300\nPriorityCalcPeriod=60\nSlurmctldParameters=purge_after_days="
      "1\n");
  const JobId old = cluster.Submit("time_limit: 1");
  const JobId held = cluster.Submit("hold: true");
  const JobId last = cluster.Submit("time_limit: 1");
  cluster.Wait(23h);
  EXPECT_TRUE(cluster.store().ReadFate(old)->has_value());
  cluster.Wait(3h);
  EXPECT_FALSE(cluster.store().ReadFate(old)->has_value());
  EXPECT_TRUE(cluster.store().ReadBlob(cluster.job(held).notes.script_hash()).ok());
  cluster.Crash();
  EXPECT_GT(cluster.Submit(""), last);
}

TEST(Backup, RestoresWithoutStartingARunningJobAgain) {
  TestController cluster;
  const JobId running = cluster.Submit("");
  const JobId waiting = cluster.Submit("begin_time: 4000000000");
  const Fd backup = *cluster.store().Backup();
  cluster.Submit("");

  const ScratchFolder folder;
  ASSERT_TRUE(OpenSqliteStore(folder / "", "test").ok());
  EXPECT_FALSE(RestoreSqliteStore(folder / "", "test", Fd(open("/dev/null", O_RDONLY))).ok());
  EXPECT_FALSE(RestoreSqliteStore(folder / "", "other", *cluster.store().Backup()).ok());
  EXPECT_THAT(*RestoreSqliteStore(folder / "", "test", backup), testing::EndsWith("replaced-1"));

  const auto store = *OpenSqliteStore(folder / "", "test");
  const auto state =
      *core::Restore(*cluster.state().config, *store->Load({}, cluster.now()), 0, cluster.now());
  EXPECT_NE(state->store_id, cluster.state().store_id);
  EXPECT_EQ(state->jobs.size(), 2);
  EXPECT_EQ(state->jobs.at(running).status.reason(), "restored from a backup");
  EXPECT_EQ(state->jobs.at(waiting).status.reason(), "BeginTime");
}

}  // namespace
}  // namespace sluice::store
