#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "ctld/core/admission.h"
#include "ctld/core/cluster_view.h"
#include "ctld/core/explanation.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/partition_admin.h"
#include "ctld/core/reservation_admin.h"
#include "ctld/core/scheduling_view.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;

class Reservations : public testing::Test {
 protected:
  // For alice, from `after` on.
  std::string_view Create(const std::string& request, Duration after = 0s) {
    return ErrorOf(cluster_.Call(&CreateReservation,
                                 fmt::format("users {{ items: 'alice' }} start_time: {} {}",
                                             ToUnix(cluster_.now() + after), request)));
  }
  std::string_view Update(const std::string& request) {
    return ErrorOf(cluster_.Call(&UpdateReservation, "name: 'r' " + request));
  }
  v1::Reservation Shown(int position = 0) {
    return cluster_.Call(&ListReservations, "")->reservations(position);
  }

  TestController cluster_{
      "Licenses=seat:4\nGresTypes=disk\n"
      "NodeName=d[1-2] CPUs=4 RealMemory=4000 Gres=disk:10\n"
      "PartitionName=disks Nodes=d[1-2]\n"};
};

TEST_F(Reservations, ItsEndEndsItsJobsAndHoldsThoseThatWait) {
  ASSERT_EQ(Create("name: 'r' minutes: 30 nodes { items: 'n1' }", 10min), "");
  const JobId first = cluster_.Submit("reservation: 'r' cpus_per_task: 4");
  const JobId second = cluster_.Submit("reservation: 'r' cpus_per_task: 4");
  EXPECT_EQ(cluster_.Show(first), "PENDING Reservation");
  cluster_.Wait(10min);
  EXPECT_EQ(cluster_.Show(first), "RUNNING n1");
  ASSERT_EQ(Update("minutes_change: 10"), "");
  cluster_.Crash();
  cluster_.Wait(39min);
  EXPECT_EQ(cluster_.Show(first), "RUNNING n1");

  cluster_.Wait(1min);
  EXPECT_EQ(cluster_.Show(first), "TIMEOUT");
  EXPECT_EQ(cluster_.Show(second), "PENDING ReservationDeleted");
  EXPECT_TRUE(cluster_.state().reservations.empty());
  EXPECT_EQ(cluster_.Call(&DescribeCluster, "nodes: 'n1'")->nodes(0).reservation(), "");
}

TEST_F(Reservations, AWeekdayOnePassesOverTheWeekend) {
  ASSERT_EQ(Create("minutes: 60 nodes { items: 'n1' } flags: RESERVATION_WEEKDAY", 24h * 4), "");
  cluster_.Wait(24h * 4 + 1h);
  EXPECT_EQ(FromUnix(Shown().start_time()), kTestEpoch + 24h * 7);
  EXPECT_EQ(Create("minutes: 60 nodes { items: 'n1' } flags: RESERVATION_WEEKEND", 23h), "");
  EXPECT_EQ(Create("minutes: 60 nodes { items: 'n1' }", 24h * 7 * 520 - 1h), "RESERVATION_OVERLAP");
}

TEST_F(Reservations, AFloatingOneOnlyEverKeepsLongJobsAway) {
  ASSERT_EQ(Create("minutes: 60 nodes { items: 'n1' } flags: RESERVATION_TIME_FLOAT", 30min), "");
  cluster_.Wait(3h);
  EXPECT_EQ(cluster_.Show(cluster_.Submit("required_nodes: 'n1' time_limit: 25")), "RUNNING n1");
  EXPECT_TRUE(cluster_.job(cluster_.Submit("required_nodes: 'n1' time_limit: 35")).IsPending());
  EXPECT_EQ(FromUnix(Shown().start_time()), cluster_.now() + 30min);
}

TEST_F(Reservations, AnUnusedOneIsPurged) {
  ASSERT_EQ(Create("name: 'r' minutes: 600 node_count: 1 flags: RESERVATION_PURGE_COMP"), "");
  const JobId job = cluster_.Submit("reservation: 'r'");
  cluster_.Wait(12min);
  cluster_.Exit(job, 0);
  cluster_.Wait(5min - 1s);
  EXPECT_EQ(cluster_.state().reservations.size(), 1);
  cluster_.Wait(1s);
  EXPECT_TRUE(cluster_.state().reservations.empty());
}

TEST_F(Reservations, AMagneticOneTakesOnlyJobsThatEndWithinIt) {
  ASSERT_EQ(Create("minutes: 90 nodes { items: 'n4' } flags: RESERVATION_MAGNETIC"), "");
  EXPECT_EQ(cluster_.Show(cluster_.Submit("time_limit: 90")), "RUNNING n4");
  EXPECT_EQ(cluster_.Show(cluster_.Submit("time_limit: 91")), "RUNNING n1");
  EXPECT_EQ(cluster_.Show(cluster_.Submit("", kBob)), "RUNNING n1");
}

TEST_F(Reservations, GenericResourcesAreKeptWithoutTheirNodes) {
  ASSERT_EQ(Create("name: 'r' minutes: 600 partition: 'disks' tres: 'gres/disk=16'"), "");
  EXPECT_EQ(Shown().nodes(), "d[1-2]");
  const std::string job = "partition: 'disks' time_limit: 5 tres_per_node: 'disk:";
  EXPECT_TRUE(cluster_.job(cluster_.Submit(job + "5'", kBob)).IsPending());
  EXPECT_EQ(cluster_.Show(cluster_.Submit(job + "4'", kBob)), "RUNNING d2");
  EXPECT_EQ(cluster_.Show(cluster_.Submit(job + "10' reservation: 'r'")), "RUNNING d1");
  EXPECT_EQ(Create("minutes: 60 partition: 'disks' tres: 'gres/disk=5'", 1h), "NODES_BUSY");
}

TEST_F(Reservations, CoresAndLicensesAreNotPromisedTwice) {
  ASSERT_EQ(Create("minutes: 60 core_count: 6 licenses: 'seat:3'"), "");
  EXPECT_EQ(Shown().nodes(), "n[1-2]");
  EXPECT_EQ(Create("minutes: 60 nodes { items: 'n2' } core_count: 2"), "");
  EXPECT_EQ(Shown(1).parts(0).core_ids(), "2-3");
  EXPECT_EQ(Create("minutes: 60 nodes { items: 'n2' } core_count: 1"), "NODES_BUSY");
  EXPECT_EQ(Create("minutes: 60 licenses: 'seat:2'"), "INVALID_LICENSE");
  EXPECT_EQ(Create("minutes: 60 licenses: 'seat:2'", 1h), "");
}

TEST_F(Reservations, PartNodesFollowsItsPartition) {
  ASSERT_EQ(Create("minutes: 60 partition: 'disks' nodes { items: 'ALL' }"), "");
  ASSERT_TRUE(cluster_.Call(&UpdatePartition, "name: 'disks' nodes: '+n4'").ok());
  EXPECT_EQ(Shown().nodes(), "d[1-2],n4");
}

TEST_F(Reservations, ARefusedUpdateChangesNothing) {
  ASSERT_EQ(Create("name: 'r' minutes: 60 node_count: 2"), "");
  const std::string before = Shown().DebugString();
  EXPECT_EQ(Update("node_count: 5 minutes: 10 users { items: 'bob' }"), "NODES_BUSY");
  EXPECT_EQ(Update("users { operation: REMOVE items: 'alice' }"), "INVALID_REQUEST");
  EXPECT_EQ(Update("minutes_change: -90"), "INVALID_TIME");
  cluster_.Crash();
  EXPECT_EQ(Shown().DebugString(), before);
}

TEST_F(Reservations, AnExplanationNamesWhatIsInTheWay) {
  ASSERT_EQ(Create("name: 'r' minutes: 60 nodes { items: 'n2' }", 2h), "");
  const JobId running = cluster_.Submit("required_nodes: 'n1' cpus_per_task: 3 time_limit: 30");
  cluster_.Submit("required_nodes: 'n1' cpus_per_task: 2", kBob);
  cluster_.Submit("required_nodes: 'n2' time_limit: 300", kBob);

  const v1::Explanation by_job = *cluster_.Call(&Explain, "id: 2");
  ASSERT_EQ(by_job.blocking_jobs_size(), 1);
  EXPECT_EQ(by_job.blocking_jobs(0).job_id(), Raw(running));
  EXPECT_EQ(FromUnix(by_job.expected_start()), cluster_.now() + 30min);
  EXPECT_EQ(by_job.starts_now_with().cpus_per_task(), 1);
  EXPECT_FALSE(by_job.starts_now_with().has_time_limit());

  const v1::Explanation by_reservation = *cluster_.Call(&Explain, "id: 3");
  ASSERT_EQ(by_reservation.blocking_reservations_size(), 1);
  EXPECT_EQ(FromUnix(by_reservation.expected_start()), cluster_.now() + 3h);
  EXPECT_EQ(by_reservation.starts_now_with().time_limit(), 120);
}

TEST_F(Reservations, ASubmissionIsToldWhatWouldRunBeforeAMaintenance) {
  ASSERT_EQ(Create("minutes: 60 nodes { items: 'ALL' } flags: RESERVATION_MAINT", 2h), "");
  auto spec = Proto<v1::JobSpec>("time_limit: 300");
  JobRecord job;
  std::vector<std::string> hints;
  ASSERT_TRUE(Admit(cluster_.state(), kBob, Occasion::kSubmission, spec, job, hints).ok());
  EXPECT_THAT(hints, testing::ElementsAre(testing::HasSubstr("--time=02:00:00")));
}

RC_GTEST_PROP(Recurrence, OverlapIsThatOfSomeTwoOccurrences, ()) {
  const Config config =
      *ParseConfig({{"slurm.conf", "ClusterName=c\nSlurmctldHost=h\nNodeName=n"}});
  const Inventory inventory = *Inventory::Create(config);
  const auto random = [&] {
    Reservation reservation;
    const int64_t start = ToUnix(kTestEpoch) + *rc::gen::inRange(0, 24 * 20) * int64_t{3600};
    reservation.stated().set_start_time(start);
    reservation.stated().set_end_time(start + *rc::gen::inRange(1, 30) * int64_t{3600});
    reservation.Set(
        *rc::gen::element(v1::RESERVATION_FLEX, v1::RESERVATION_DAILY, v1::RESERVATION_WEEKDAY,
                          v1::RESERVATION_WEEKEND, v1::RESERVATION_WEEKLY),
        true);
    Derive(inventory, kTestEpoch, reservation);
    return reservation;
  };
  const Reservation a = random();
  const Reservation b = random();
  RC_ASSERT(OverlapInTime(a, b) ==
            std::ranges::any_of(a.claim.windows,
                                [&](sched::Interval window) { return b.claim.Overlaps(window); }));
}

}  // namespace
}  // namespace sluice::core
