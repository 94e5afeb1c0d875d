// Reservations, licenses, switches and priorities.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/strings.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using testing::HasSubstr;

class Scheduling : public testing::Test {
 protected:
  FakeController::Outcome Control(std::string_view line) {
    return controller_.Run("scontrol", Scontrol, WordsOf(line));
  }

  std::string Sent(std::string_view line) {
    controller_.Reply<v1::Reservation>("name: 'r'");
    EXPECT_EQ(Control(line).err, "");
    return controller_.LastRequest<v1::ReservationRequest>().ShortDebugString();
  }

  FakeController::Outcome Priorities(std::string_view line) {
    const auto page = [](const std::string& entries) {
      return FromText<v1::PriorityPage>(
                 "multifactor: true weights { job_size: 1600 tres { key: 'cpu' value: 100 } }" +
                 entries)
          .SerializeAsString();
    };
    controller_.Expect({{page("entries { job_id: 9 partition: 'a' priority: 275 "
                              "factors { job_size: 0.15625 tres { key: 'cpu' value: 0.25 } } }"),
                         page("entries { job_id: 10 partition: 'b' priority: 1595 nice: 5 "
                              "factors { job_size: 1 } }")}});
    return controller_.Run("sprio", Sprio, WordsOf(line));
  }

  FakeController controller_;
};

TEST_F(Scheduling, ANewReservationOfAPartitionTakesAllOfIt) {
  EXPECT_EQ(
      Sent("create res Start=2040-01-01 Dur=1:30:00 Part=gpu Users-=bob,eve Flags=daily"),
      R"(start_time: 2208988800 minutes: 90 nodes { items: "ALL" } partition: "gpu" )"
      R"(users { items: "-bob,-eve" } flags: RESERVATION_DAILY flags: RESERVATION_PART_NODES)");
}

TEST_F(Scheduling, AnUpdateAddsRemovesAndReplaces) {
  EXPECT_EQ(Sent("update Res=r Duration-=5 Nodes=-n[1,3],-m2 Users+=bob Accounts=-x Groups="),
            R"(name: "r" minutes_change: -5 nodes { operation: REMOVE items: "n[1,3],m2" } )"
            R"(users { operation: ADD items: "bob" } groups { } accounts { items: "-x" })");
  EXPECT_EQ(Sent("update reservation Res=r Flags=purge_comp=7,replace,-static Flags-=maint"),
            R"(name: "r" flags: RESERVATION_PURGE_COMP flags: RESERVATION_REPLACE )"
            "removed_flags: RESERVATION_STATIC_ALLOC removed_flags: RESERVATION_MAINT "
            "purge_seconds: 420");
  EXPECT_EQ(Sent("update Res=r Skip"), R"(name: "r" skip: true)");
}

TEST_F(Scheduling, AWrongReservationIsNotSent) {
  const std::string create = "create reservation StartTime=2040-01-01 ";
  const std::pair<std::string, std::string> cases[] = {
      {"create reservation Duration=5", "A start time must be given.  No reservation created."},
      {create + "Nodes=n1 Users=bob", "An end time or duration must be given"},
      {create + "Duration=5 Users=bob", "Nodes, NodeCnt"},
      {create + "Duration=5 Nodes=n1 Users=", "Either Users/Groups"},
      {create + "Duration=5 Nodes=n1 Users=bob Groups=lab", "mutually exclusive"},
      {create + "Duration=5 Nodes=n1 Flags=PART_NODES", "requires specifying a Partition"},
      {create + "Duration=5 EndTime=2040-01-02", "does not equal EndTime"},
      {create + "EndTime=2039-01-01", "cannot be after end time"},
      {create + "Duration=0", "Invalid duration Duration=0"},
      {create + "Skip", "Unknown parameter Skip"},
      {"update Res=r Duration+=infinite", "Invalid duration"},
      {"update Res=r NodeCnt=x", "Invalid node count x"},
      {"update Res=r NodeCnt+=1", "notation is not supported when updating NodeCnt"},
      {"update Res=r Flags+=sticky", "Error parsing flags +sticky.  No reservation update."},
      {"update Res=r Flags=week", "Error parsing flags"},
      {"update Res=r Flags=spec_nodes", "Error parsing flags"},
      {"update Res=r Users=a Users=b", "specified more than once"},
      {"update Res=r Watts=5", "Watts is not supported by Sluice"},
      {"update reservation Duration=5", "Reservation must be given"},
  };
  for (const auto& [line, message] : cases) {
    const auto outcome = Control(line);
    EXPECT_THAT(outcome.err, HasSubstr(message)) << line;
    EXPECT_EQ(outcome.status, 1) << line;
  }
  EXPECT_TRUE(controller_.calls().empty());
}

TEST_F(Scheduling, BusyNodesGetANoteUnlessTheyWereNamed) {
  for (const bool named : {false, true}) {
    controller_.Expect({.refusal = Refusal(Error::kNodesBusy)});
    const auto outcome = Control(std::string("create res Start=now Duration=5 Users=bob ") +
                                 (named ? "Nodes=n1" : "NodeCnt=1"));
    EXPECT_EQ(outcome.out.starts_with("Note, unless nodes"), !named);
    EXPECT_EQ(outcome.err, "Error creating the reservation: Requested nodes are busy\n");
  }
}

TEST_F(Scheduling, ShowsAReservation) {
  const std::string list = R"(reservations {
      name: "maintenance" start_time: 2208988800 end_time: 2208992400 nodes: "n1" node_count: 1
      core_count: 3 parts { node: "n1" core_ids: "0-2" } tres { name: "cpu" count: 3 } users: "bob"
      flags: [RESERVATION_STATIC_ALLOC, RESERVATION_PURGE_COMP] purge_seconds: 300 })";
  controller_.Reply<v1::ReservationList>(list);
  EXPECT_THAT(Control("show res").out,
              HasSubstr(" Flags=STATIC,PURGE_COMP=00:05:00\n     NodeName=n1 CoreIDs=0-2\n"
                        "   TRES=cpu=3\n"));
  controller_.Reply<v1::ReservationList>(list);
  EXPECT_EQ(Control("show res other").out, "Reservation other not found\n");
  controller_.Reply<v1::ReservationList>(list);
  EXPECT_EQ(
      controller_.Run("sinfo", Sinfo, {"-T"}).out,
      "RESV_NAME       STATE           START_TIME             END_TIME     DURATION  NODELIST\n"
      "maintenance  INACTIVE  2040-01-01T00:00:00  2040-01-01T01:00:00     01:00:00  n1\n");
}

TEST_F(Scheduling, ShowsOneLicenseAndTheSwitchesAboveANode) {
  controller_.Reply<v1::LicenseList>(
      "licenses { name: 'a' total: 1 } licenses { name: 'b' total: 4 used: 1 reserved: 2 }");
  EXPECT_EQ(Control("show lic b").out,
            "LicenseName=b\n    Total=4 Used=1 Free=3 Reserved=2 Remote=no\n");
  controller_.Reply<v1::Topology>(
      "switches { name: 'l' nodes: 'n1' } switches { name: 'r' nodes: 'n2' }"
      "switches { name: 'top' level: 1 nodes: 'n[1-2]' switches: 'l,r' }");
  EXPECT_EQ(Control("show topology n2").out,
            "SwitchName=r Level=0 LinkSpeed=0 Nodes=n2\n"
            "SwitchName=top Level=1 LinkSpeed=0 Nodes=n[1-2] Switches=l,r\n");
}

TEST_F(Scheduling, SprioShowsTheFactorsThatHaveAWeight) {
  EXPECT_EQ(Priorities("").out,
            "          JOBID PARTITION   PRIORITY       SITE    JOBSIZE                 TRES\n"
            "              9 a                275          0        250               cpu=25\n"
            "             10 b               1595          0       1600                     \n");
  EXPECT_EQ(Priorities("-h -S -j -o %i|%j|%t|%N").out, "10|1.0000000||5\n9|0.1562500|cpu=0.25|0\n");
}

TEST_F(Scheduling, SprioSaysWhenItHasNothingToShow) {
  controller_.Reply<v1::PriorityPage>("multifactor: true");
  EXPECT_EQ(controller_.Run("sprio", Sprio, {"-j", "7"}).out,
            "Unable to find jobs matching user/id(s) specified\n");
  controller_.Reply(v1::PriorityPage());
  EXPECT_THAT(controller_.Run("sprio", Sprio, {}).err, HasSubstr("priority/basic"));
}

}  // namespace
}  // namespace sluice::cli
