// scancel and scontrol.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <cstdio>

#include "common/base/strings.h"
#include "common/job/refusal_wire.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using Arguments = std::vector<std::string>;

v1::JobOutcomes Refused(uint32_t id, const std::string& tasks, Error error) {
  v1::JobOutcomes reply;
  v1::JobOutcomes::Outcome& outcome = *reply.add_outcomes();
  outcome.mutable_job()->set_id(id);
  outcome.mutable_job()->set_tasks(tasks);
  *outcome.mutable_refusal() = ToWire(Refusal(error));
  return reply;
}

TEST(Scancel, AStepIsSparedIfItsJobFailsTheFilter) {
  FakeController controller;
  controller.Reply(v1::JobPage());
  EXPECT_EQ(controller.Run("scancel", Scancel, {"--me", "7.0"}).status, 0);
  ASSERT_EQ(controller.calls().size(), 1);
  EXPECT_EQ(controller.calls().back().method, kListJobs.path);

  controller.Reply(v1::Empty());
  EXPECT_EQ(controller.Run("scancel", Scancel, {"-sUSR1", "7+1.0"}).status, 0);
  const auto request = controller.LastRequest<v1::SignalStepRequest>();
  EXPECT_EQ(request.step().job().het_offset(), 1);
  EXPECT_EQ(request.step().step(), "0");
  EXPECT_EQ(request.signal(), SIGUSR1);
}

TEST(Scancel, AnEmptyWordNeverCancelsMore) {
  FakeController controller;
  for (const Arguments& words :
       {Arguments{}, {"--me", ""}, {"--me", "-n", ""}, {"-p", ","}, {"-w", " "}}) {
    EXPECT_EQ(controller.Run("scancel", Scancel, words).status, 1);
  }
  EXPECT_TRUE(controller.calls().empty());
}

TEST(Scancel, AJobThatIsGoneIsNoError) {
  FakeController controller;
  controller.Reply(Refused(9, "", Error::kInvalidJobId));
  const auto outcome = controller.Run("scancel", Scancel, {"9"});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(outcome.status, 0);
}

TEST(Scancel, AnotherUsersTaskIsOne) {
  FakeController controller;
  controller.Reply(Refused(1, "1", Error::kAccessDenied));
  const auto outcome = controller.Run("scancel", Scancel, {"-bs", "usr1", "1_1"});
  EXPECT_EQ(outcome.err,
            "scancel: error: Kill job error on job id 1_1: Access/permission denied\n");
  EXPECT_EQ(outcome.status, 210);
  EXPECT_EQ(controller.LastRequest<v1::SignalRequest>().target(), v1::SignalRequest::TARGET_BATCH);
}

TEST(Scontrol, UpdatesAJobByShortenedKeys) {
  FakeController controller;
  controller.Reply(Refused(1, "4-5", Error::kJobNotPending));
  const auto outcome = controller.Run(
      "scontrol", Scontrol, {"UPD", "job", "1_[4-5]", "part=gpu", "TimeLimit-=1:30:00", "dep="});
  const auto request = controller.LastRequest<v1::UpdateJobsRequest>();
  EXPECT_EQ(request.filter().jobs(0).tasks(), "4-5");
  EXPECT_EQ(request.changes().partition(), "gpu");
  EXPECT_TRUE(request.changes().has_dependency());
  EXPECT_EQ(request.time_limit_change(), -90);
  EXPECT_EQ(outcome.err, "1_[4-5]: Job is no longer pending execution\n");
}

TEST(Scontrol, SetsTheSiteFactorAndResetsTheAge) {
  FakeController controller;
  controller.Reply(v1::JobOutcomes());
  controller.Run("scontrol", Scontrol, {"update", "JobId=1", "ResetAccrueTime", "SiteFactor=-5"});
  const auto request = controller.LastRequest<v1::UpdateJobsRequest>();
  EXPECT_EQ(request.site_factor(), -5);
  EXPECT_TRUE(request.reset_accrue_time());
}

TEST(Scontrol, UpdatesAPartitionByShortenedKeys) {
  FakeController controller;
  controller.Reply(v1::Empty());
  controller.Run("scontrol", Scontrol,
                 {"update", "part=gpu", "MaxT=1-0", "St=dr", "Nodes+=n5", "Alt=none",
                  "JobDefaults=DefCpuPerGPU=2"});
  const auto spec = controller.LastRequest<v1::PartitionSpec>();
  EXPECT_EQ(spec.name(), "gpu");
  EXPECT_EQ(spec.max_time(), 1440U);
  EXPECT_EQ(spec.state(), v1::PartitionSpec::DRAIN);
  EXPECT_EQ(spec.nodes(), "+n5");
  EXPECT_TRUE(spec.has_alternate() && spec.alternate().empty());
  EXPECT_EQ(spec.default_cpus_per_gpu(), 2U);
}

TEST(Scontrol, BadInputChangesNothing) {
  FakeController controller;
  for (const Arguments& words : {Arguments{"hold", ""},
                                 {"requeue", "Incomplete"},
                                 {"update", "JobId=", "Nice=1"},
                                 {"update", "JobId=1", "Nice=1", "Colour=red"},
                                 {"update", "NodeName=", "State=RESUME"},
                                 {"update", "NodeName=n1", "State=DRAIN"},
                                 {"update", "NodeName=n1", "State=DRAIN", "Reason=bad", "fan"},
                                 {"update", "PartitionName=gpu", "MaxTime=soon"},
                                 {"update", "PartitionName=gpu", "AllowGroups+=lab"},
                                 {"update", "PartitionName=gpu", "CpuBind=core"},
                                 {"update", "JobId=1", "Comment+=more"},
                                 {"update", "NodeName=n1", "Features-=ssd"},
                                 {"update", "NodeName=\xff", "Comment=x"},
                                 {"delete", "PartitionName"},
                                 {"takeover"}}) {
    EXPECT_EQ(controller.Run("scontrol", Scontrol, words).status, 1) << Join(words, " ");
  }
  EXPECT_TRUE(controller.calls().empty());
}

TEST(Scontrol, ReadsCommandsHoweverTheirFileWasSaved) {
  const Fd file(memfd_create("commands", 0));
  ASSERT_TRUE(WriteAll(file.get(), "\uFEFFshow hostn a\r\nshow hostn b\rshow hostn c").ok());
  ASSERT_NE(std::freopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), "r", stdin), nullptr);
  EXPECT_EQ(FakeController().Run("scontrol", Scontrol, {}).out,
            "scontrol: show hostn a\na\nscontrol: show hostn b\nb\nscontrol: show hostn c\nc\n"
            "scontrol: \n");
}

TEST(Scontrol, HostlistsNeedNoController) {
  const FakeController controller;
  EXPECT_EQ(controller.Run("scontrol", Scontrol, {"show", "hostlistsorted", "n3,n1,n2,m10,m9"}).out,
            "m[9-10],n[1-3]\n");
}

}  // namespace
}  // namespace sluice::cli
