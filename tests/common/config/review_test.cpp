#include "common/config/review.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/strings.h"

namespace sluice::conf {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Texts = std::map<std::string, std::string>;

// Its lines are 1 to 5.
constexpr char kClean[] =
    "ClusterName=c\nSlurmctldHost=ctl\nDefMemPerCPU=100\nNodeName=n[1-2] RealMemory=1000\n"
    "PartitionName=p Nodes=n[1-2] Default=YES\n";

Review Check(const std::string& text, Texts files = {}) {
  files["slurm.conf"] = text;
  return ReviewConfig(Files(files), "slurm.conf");
}

std::vector<std::string> Shown(const std::vector<Finding>& findings) {
  std::vector<std::string> lines;
  for (const auto& [file, line, message, fix] : findings)
    lines.push_back(fmt::format("{}:{}: {} -> {}", file, line, message, fix));
  return lines;
}

auto At(const std::string& place, const std::string& part) {
  return AllOf(StartsWith(place + ": "), HasSubstr(part));
}

TEST(Review, ACleanFileHasNoFindings) {
  const Review review = Check(kClean);
  EXPECT_THAT(Shown(review.errors), IsEmpty());
  EXPECT_THAT(Shown(review.warnings), IsEmpty());
}

TEST(Review, EveryErrorIsListedWithItsPlaceAndFix) {
  const Review review =
      Check(std::string(kClean) +
                "bf_window=60\nKilWait=1\nInclude more\nReturnToService=7\nSwitchType=switch/cray\n"
                "SchedulerParameters=reserve_depth=x\nLaunchParameters=a, b\nbf_continue\n",
            {{"more", "\nMaxTime=60\n"}, {"cgroup.conf", "ConstrainCores=maybe"}});
  EXPECT_THAT(
      Shown(review.errors),
      ElementsAre(At("cgroup.conf:1", "-> write YES or NO"), At("more:2", "PartitionName"),
                  At("slurm.conf:6", "SchedulerParameters=bf_window=60"),
                  At("slurm.conf:7", "KillWait"), At("slurm.conf:9", "0, 1 or 2"),
                  At("slurm.conf:10", "not implemented"), At("slurm.conf:11", "reserve_depth"),
                  At("slurm.conf:12", "blank after the comma"),
                  At("slurm.conf:13", "SchedulerParameters=bf_continue")));
}

TEST(Review, AFaultyNodeLineIsNotBlamedOnItsPartition) {
  const Review review = Check(std::string(kClean) +
                              "NodeName=m[1-2] CPUs=many\nNodeName=n[2-3]\n"
                              "PartitionName=q Nodes=m[1-2],n3\nPartitionName=r Nodes=x\n");
  EXPECT_THAT(Shown(review.errors), ElementsAre(At("slurm.conf:6", "CPUs=many"),
                                                At("slurm.conf:7", "n2 is defined twice"),
                                                At("slurm.conf:9", "no node named x")));
  EXPECT_EQ(review.config.nodes.size(), 5U);
}

TEST(Review, WhatLoadsButIsUnlikelyToBeMeantIsAWarning) {
  const Review review =
      Check(std::string(kClean) +
            "SchedulerParameters=defer\nSchedulerParameters=bf_window=9\nNodeName=g Gres=gpu:1\n"
            "PartitionName=q Nodes=n1 MaxTime=1 DefaultTime=2\nTreeWidth=3\n");
  EXPECT_THAT(Shown(review.errors), IsEmpty());
  EXPECT_THAT(
      Shown(review.warnings),
      ElementsAre(At("slurm.conf:6", "overruled"), At("slurm.conf:8", "no RealMemory"),
                  At("slurm.conf:8", "in no partition"), At("slurm.conf:8", "GresTypes"),
                  At("slurm.conf:9", "above its MaxTime"), At("slurm.conf:10", "no effect")));
}

TEST(Review, WhatThisHostLacksIsAWarning) {
  Review review = Check(std::string(kClean) +
                            "SlurmUser=no-such-user\nProlog=/no/such\nEpilog=/bin/sh\n"
                            "JobSubmitPlugins=lua\n",
                        {{"gres.conf", "Name=gpu File=/dev/no-such[0-1]"}});
  ReviewHost(review);
  EXPECT_THAT(Shown(review.errors), IsEmpty());
  EXPECT_THAT(Shown(review.warnings),
              ElementsAre(At("gres.conf:1", "/dev/no-such0"), At("slurm.conf:6", "no-such-user"),
                          At("slurm.conf:7", "/no/such"), At("slurm.conf:9", "job_submit.lua")));
}

TEST(Review, HowTheFileWasSavedChangesNothing) {
  const std::string text = std::string(kClean) + "TreeWidth=3 # café\n";
  std::string saved = "\xEF\xBB\xBF" + ToLower(text);
  ReplaceAll(saved, " ", "\t");
  ReplaceAll(saved, "\n", " \r\n");
  EXPECT_EQ(Shown(Check(saved).warnings), Shown(Check(text).warnings));
  EXPECT_THAT(Shown(Check(saved).errors), IsEmpty());
}

RC_GTEST_PROP(Review, FindsErrorsExactlyWhereLoadingFails, ()) {
  const auto line = rc::gen::element<std::string>(
      "ClusterName=c", "SlurmctldHost=h", "NodeName=n[1-2]", "NodeName=n2 CPUs=x",
      "NodeName=", "NodeName=DEFAULT CPUs=x", "NodeSet=s Nodes=n1", "PartitionName=p Nodes=s",
      "KillWait=3", "PartitionName=q Nodes=ALL", "DownNodes=n1", "Include slurm.conf",
      "MCSPlugin=mcs/user", "x");
  const std::string text =
      "ClusterName=c\nSlurmctldHost=h\n" +
      Join(*rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(line)), "\n");
  const Review review = Check(text);
  RC_ASSERT(review.errors.empty() == ParseConfig({{"slurm.conf", text}}).ok());
  for (const Finding& finding : review.errors) RC_ASSERT(!finding.fix.empty());
}

}  // namespace
}  // namespace sluice::conf
