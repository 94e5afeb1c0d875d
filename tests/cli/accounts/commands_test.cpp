// sacctmgr, sshare and their small relatives, against a controller.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using testing::HasSubstr;

constexpr char kListing[] = R"(
    records {
      clusters { name: "test" }
      accounts { name: "lab" description: "物理 | \"x\"" } accounts { name: "root" }
      users { name: "ann" clusters { key: "test" value { account: "lab" } } }
      associations { cluster: "test" account: "root" id: 1 shares: 1 }
      associations { cluster: "test" account: "lab" parent: "root" id: 2 uses_parent_share: true
                     rules { qos: "+high" limits { kind: MAX_WALL value: 90 } }
                     effective { qos: "high" limits { kind: MAX_WALL value: 90 } } }
      associations { cluster: "test" account: "lab" user: "ann" id: 3 shares: 2
                     effective { qos: "high" default_partitions: "own,burst"
                                 limits { kind: MAX_WALL value: 90 } } }
      qos { name: "high" id: 7 } }
    cluster: "test" user: "ann" version: )";

// Stands in for standard input while it lives.
class Typed {
 public:
  explicit Typed(std::string_view text) : original_(dup(STDIN_FILENO)) {
    int ends[2];
    INVARIANT(pipe(ends) == 0);
    const Fd reader(ends[0]);
    const Fd writer(ends[1]);
    INVARIANT(WriteAll(writer.get(), text).ok());
    dup2(reader.get(), STDIN_FILENO);
  }
  ~Typed() {
    dup2(original_.get(), STDIN_FILENO);
    clearerr(stdin);
  }

 private:
  Fd original_;
};

class Accounts : public testing::Test {
 protected:
  void List(int version = 1) {
    controller_.Reply<v1::AccountListing>(kListing + std::to_string(version));
  }
  void Accept() { controller_.Reply(v1::Empty()); }
  void Refuse(Error error) { controller_.Expect({.refusal = Refusal(error)}); }

  FakeController::Outcome Manage(std::string_view line) {
    return controller_.Run("sacctmgr", Sacctmgr, WordsOf(line));
  }

  std::string Shown(const std::string& line) {
    List();
    return Manage("-nP show " + line).out;
  }

  std::string Shares(std::string_view line) {
    controller_.Reply<v1::ShareListing>(R"(
        fair_tree: true
        shares { account: "root" }
        shares { account: "a" depth: 1 shares: 4 raw_usage: 7.9 level_fair_share: inf }
        shares { account: "a" user: "ann" depth: 2 shares: 1 fair_share: 0.25 }
        shares { account: "b" depth: 2 shares: 1 }
        shares { account: "b" user: "ben" depth: 3 uses_parent_share: true })");
    return controller_.Run("sshare", Sshare, WordsOf(line)).out;
  }

  FakeController controller_;
};

TEST_F(Accounts, AChangeIsWorkedOutAgainIfSomeoneElseWasFirst) {
  List(1);
  Refuse(Error::kStaleVersion);
  List(2);
  Accept();
  EXPECT_EQ(Manage("-i modify qos high set priority=5").out, " Modified qos...\n  high\n");
  const auto change = controller_.LastRequest<v1::AccountChange>();
  EXPECT_EQ(change.version(), 2U);
  EXPECT_EQ(change.put().ShortDebugString(), R"(qos { name: "high" priority: 5 id: 7 })");
  EXPECT_EQ(change.log(0).action(), "Modify QOS");
}

TEST_F(Accounts, AYesOutlastsSomeoneElsesChange) {
  const Typed answer("what?\r\ny\r\n");
  List(1);
  Accept();
  Refuse(Error::kStaleVersion);
  List(2);
  Accept();
  EXPECT_EQ(Manage("delete qos high").out,
            " Deleting QOS(s)...\n  high\n"
            "Would you like to commit changes? (You have 30 seconds to decide)\n"
            "(N/y): \nY or N please\n(N/y): \n");
  EXPECT_EQ(controller_.calls().size(), 5U);
  EXPECT_FALSE(controller_.LastRequest<v1::AccountChange>().dry_run());
}

TEST_F(Accounts, NoAnswerIsNo) {
  const Typed nothing("");
  List();
  Accept();
  EXPECT_THAT(Manage("delete qos high").out, testing::EndsWith(" Changes Discarded\n"));
  EXPECT_TRUE(controller_.LastRequest<v1::AccountChange>().dry_run());
}

TEST_F(Accounts, ARefusedChangeIsNotReportedAsMade) {
  List();
  controller_.Expect({.refusal = Refusal(Error::kJobsActive).Cause("  JobID = 1")});
  const auto outcome = Manage("-i delete user ann");
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err,
            " Error with request: Job(s) active, cancel job(s) before remove\n  JobID = 1\n");
  EXPECT_EQ(outcome.status, 1);
}

TEST_F(Accounts, CommandsFromStandardInputKeepALoneQuote) {
  const Typed commands("frob\nadd account o'neil Description=\"a b\"\nexit\nadd account never\n");
  List();
  Accept();
  EXPECT_EQ(Manage("-i").status, 1);
  EXPECT_EQ(controller_.LastRequest<v1::AccountChange>().put().accounts(0).ShortDebugString(),
            R"(name: "o\'neil" description: "a b" organization: "o\'neil")");
}

TEST_F(Accounts, WhatSluiceLacksIsRefusedByName) {
  EXPECT_THAT(Manage("add federation f").err, HasSubstr("add federation is not supported"));
  EXPECT_THAT(Manage("show resource").err, HasSubstr("list resource is not supported"));
  EXPECT_THAT(Manage("archive dump").err, HasSubstr("archive is not supported"));
  EXPECT_THAT(Manage("-r -i add qos q").err, HasSubstr("readonly"));
  EXPECT_TRUE(controller_.calls().empty());
}

TEST_F(Accounts, ListsAssociations) {
  EXPECT_EQ(Shown("assoc tree format=acct,id,parentid,lft,rgt,share,maxwall,qosraw,lineage"),
            "root|1|0|1|6|1|||/\n lab|2|1|2|5|parent|01:30:00|7|/lab/\n"
            "  lab|3|2|3|4|2|01:30:00|7|/lab/0-ann/\n");
  EXPECT_EQ(Shown("assoc woplimits account=LAB format=user,maxwall,qos"),
            "|01:30:00|+high\nann||\n");
  EXPECT_EQ(Shown("assoc user= qos=high format=id"), "2\n");
  EXPECT_EQ(Shown("account user=ann format=descr"), "物理 | \"x\"\n");
  EXPECT_EQ(Shown("user withassoc account=root format=user,account"), "ann|\n");
}

TEST_F(Accounts, FindsTransactionsByWhatTheyConcern) {
  List();
  controller_.Reply<v1::JournalPage>(R"(
      entries { transaction { action: "Add Accounts" where: "lab" } }
      entries { transaction { action: "Add Users" where: "lab" } }
      entries { transaction { action: "Add Associations" where: "acct='lab', user='ann'" } }
      entries { transaction { action: "Modify Accounts" where: "name='lab2'" } }
      entries { transaction { action: "Remove Accounts" where: "name='lab'" } })");
  EXPECT_EQ(Manage("-nP show transactions account=lab start=2020-01-02 format=action,user").out,
            "Add Accounts|\nAdd Associations|ann\nRemove Accounts|\n");
  EXPECT_NE(controller_.LastRequest<v1::JournalRequest>().start_time(), 0);
}

TEST_F(Accounts, AStatePicksTheNodesThatAreStillInIt) {
  List();
  controller_.Reply<v1::JournalPage>(R"(
      entries { start_time: 1 cluster { nodes: "n[1-3]" } }
      entries { start_time: 1 end_time: 9 node { node: "n1" state: "DRAIN" } }
      entries { start_time: 1 node { node: "n2" state: "DRAIN" reason: "fan" } }
      entries { start_time: 1 node { node: "n3" state: "DOWN" } })");
  EXPECT_EQ(Manage("-nP show event states=drain format=nodename,end,reason,user").out,
            "n2|Unknown|fan|root(0)\n");
}

TEST_F(Accounts, NoJobIsAmendedIfOneIsRefused) {
  controller_.Reply<v1::AmendReply>("submit_time: 1");
  Refuse(Error::kAccessDenied);
  EXPECT_EQ(Manage("-i modify job jobid=1,2 set comment=Mine").status, 1);
  EXPECT_EQ(controller_.LastRequest<v1::AmendRequest>().ShortDebugString(),
            R"(job { id: 2 } comment: "Mine" dry_run: true)");
}

TEST_F(Accounts, SshareIndentsBelowWhatItLists) {
  EXPECT_EQ(Shares("-nPa -o account,user,rawshares,rawusage,fairshare,levelfs"),
            "root|||0||\n a||4|7||inf\n  a|ann|1|0|0.250000|0.000000\n  b||1|0||0.000000\n"
            "   b|ben|parent|0|0.000000|\n");
  EXPECT_EQ(Shares("-nP -A B -u ben -o acc,user"), "b|\n b|ben\n");
  EXPECT_EQ(Shares("-nUa -o user%-4,acc%2"), "ann   a \nben   b \n");
}

TEST_F(Accounts, SburstChangesOnlyTheCallersSwitch) {
  List();
  EXPECT_EQ(controller_.Run("sburst", Sburst, {}).out,
            "Bursting is on for ann.\nJobs of account lab that name no partition go to "
            "own,burst.\n");
  List();
  Accept();
  EXPECT_THAT(controller_.Run("sburst", Sburst, {"off"}).out, HasSubstr("Bursting is off"));
  const v1::AccountRecords put = controller_.LastRequest<v1::AccountChange>().put();
  EXPECT_TRUE(put.users(0).burst_off());
  EXPECT_EQ(put.associations_size(), 0);
  EXPECT_EQ(controller_.Run("sburst", Sburst, {"maybe"}).status, 1);
}

TEST_F(Accounts, SboostReportsEachJobAndNeverMeansAll) {
  EXPECT_EQ(controller_.Run("sboost", Sboost, {""}).status, 1);
  EXPECT_TRUE(controller_.calls().empty());
  controller_.Reply<v1::JobOutcomes>(
      "outcomes { job { id: 1 } } outcomes { job { id: 2 } refusal { message: 'No' } }");
  const auto outcome = controller_.Run("sboost", Sboost, {"1,2"});
  EXPECT_EQ(outcome.out, "Boosted job 1\n");
  EXPECT_EQ(outcome.err, "sboost: error: job 2: No\n");
}

TEST_F(Accounts, SscriptPrintsTheScriptUntouched) {
  controller_.Reply<v1::Script>(R"(text: "#!/bin/sh\n\ttrue")");
  EXPECT_EQ(controller_.Run("sscript", Sscript, {"7_2"}).out, "#!/bin/sh\n\ttrue");
  EXPECT_EQ(controller_.LastRequest<v1::GetScriptRequest>().job().tasks(), "2");
}

}  // namespace
}  // namespace sluice::cli
