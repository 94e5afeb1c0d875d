#include "noded/attempts.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "noded/launch/plan.h"
#include "noded/spool/record.h"
#include "tests/noded/node_fixture.h"

namespace sluice::node {
namespace {

using testing::HasSubstr;

using AttemptsTest = NodeFixture;

TEST_F(AttemptsTest, WhatOutlivesTheScriptIsKilledAndCounted) {
  Order(LaunchOrder("setsid sleep 600 & echo $! >leak; exit 3"));
  const Report report = AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_EQ(report.exit().code(), 3);
  EXPECT_EQ(report.leftover_processes(), 1);
  EXPECT_GT(report.usage().max_rss_bytes(), 0);
  EXPECT_NE(kill(AwaitPid("leak"), 0), 0);
}

TEST_F(AttemptsTest, AnAdoptedProcessAndItsChildEndWithTheJob) {
  Order(LaunchOrder("echo $$ >script; exec sleep 600"));
  const pid_t script = AwaitPid("script");
  std::string login = Program("login", "setsid sleep 600 & echo $! >child; wait");
  char* const arguments[] = {login.data(), nullptr};
  pid_t pid = 0;
  ASSERT_EQ(posix_spawn(&pid, login.c_str(), nullptr, nullptr, arguments, environ), 0);
  const pid_t child = AwaitPid("child");
  std::optional<Result<Adoption>> answer;
  const auto adopt = [&] {
    answer.reset();
    attempts_->AdoptProcess(kKey, pid, [&](Result<Adoption> said) { answer = std::move(said); });
    Await([&] { return answer.has_value(); });
  };
  adopt();
  ASSERT_TRUE(answer->ok());
  const HeldJob job = attempts_->Held().at(0);
  EXPECT_THAT(job.adopted, testing::Contains(pid));
  EXPECT_EQ(job.steps.at("batch").tasks.at(0), script);

  Terminate();
  AwaitPhase(Report::PHASE_CLEAN);
  const Result<std::string> stat = ReadFile(fmt::format("/proc/{}/stat", child));
  EXPECT_TRUE(!stat.ok() || stat->find(") Z ") != std::string::npos);
  EXPECT_EQ(waitpid(pid, nullptr, WNOHANG), pid);
  adopt();
  EXPECT_FALSE(answer->ok());
}

TEST_F(AttemptsTest, ASlowEpilogIsReported) {
  settings_.epilog = {Program("epilog", "until [ -e go ]; do sleep 0.01; done")};
  Order(LaunchOrder("true"));
  Await([&] { return attempts_->Reports().at(0).in_epilog(); });
  EXPECT_EQ(attempts_->Reports().at(0).phase(), Report::PHASE_ENDED);
  Program("go", "");
  EXPECT_FALSE(AwaitPhase(Report::PHASE_CLEAN).in_epilog());
}

TEST_F(AttemptsTest, ARepeatedLaunchStartsNothingUntilTheAttemptIsForgotten) {
  const v1::NodeOrder launch =
      LaunchOrder("echo $$ >>runs; until [ -e go ]; do sleep 0.01; done; exit 5");
  Order(launch);
  Order(launch);
  const pid_t script = AwaitPid("runs");
  RestartDaemon();
  Order(launch);
  Program("go", "");
  AwaitPhase(Report::PHASE_CLEAN);
  RestartDaemon();
  Order(launch);

  EXPECT_EQ(AwaitPhase(Report::PHASE_CLEAN).exit().code(), 5);
  EXPECT_EQ(Content("runs"), fmt::format("{}\n", script));
  v1::NodeOrder forget;
  forget.mutable_forget();
  Order(forget);
  EXPECT_TRUE(attempts_->Reports().empty());
  EXPECT_TRUE(spool_.AttemptFolders().empty());
}

TEST_F(AttemptsTest, ALaunchThatNoShepherdBeganCanBeSentAgain) {
  const v1::NodeOrder launch = LaunchOrder("exit 4");
  ASSERT_TRUE(
      CreateRecord(spool_.FolderOf(kKey), MakePlan(kKey, launch.launch(), {settings_, node_}))
          .ok());
  RestartDaemon();
  EXPECT_TRUE(attempts_->Reports().empty());

  Order(launch);
  EXPECT_EQ(AwaitPhase(Report::PHASE_CLEAN).exit().code(), 4);
}

TEST_F(AttemptsTest, ATerminateThatComesFirstIsFinal) {
  Terminate();
  Order(LaunchOrder("true"));
  EXPECT_FALSE(AwaitPhase(Report::PHASE_CLEAN).has_exit());
}

TEST_F(AttemptsTest, ATerminateDuringThePrologKeepsTheScriptFromStarting) {
  settings_.prolog = {Program("prolog", "echo $$ >began; until [ -e go ]; do sleep 0.01; done")};
  settings_.epilog = {Program("epilog", "echo $SLURM_SCRIPT_CONTEXT >ended; exit 1")};
  Order(LaunchOrder("true"));
  AwaitPid("began");
  Terminate();
  Program("go", "");
  const Report report = AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_FALSE(report.has_exit());
  EXPECT_TRUE(report.epilog_failed());
  EXPECT_EQ(Content("ended"), "epilog_slurmd\n");
}

TEST_F(AttemptsTest, APrologThatHangsFailsAtItsTimeout) {
  settings_.prolog = {Program("prolog", "sleep 600")};
  settings_.prolog_timeout = Duration{1};
  Order(LaunchOrder("true"));
  const Report report = AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_EQ(report.fault(), Report::FAULT_PROLOG);
  EXPECT_THAT(report.detail(), HasSubstr("did not finish in 1 s"));
}

TEST_F(AttemptsTest, TheScriptWaitsForItsRelease) {
  v1::NodeOrder order = LaunchOrder("echo ran");
  order.mutable_launch()->set_await_release(true);
  Order(order);
  AwaitPhase(Report::PHASE_READY);
  EXPECT_EQ(Content("slurm-7.out"), "");

  order.mutable_release();
  Order(order);
  AwaitPhase(Report::PHASE_CLEAN);
  EXPECT_EQ(Content("slurm-7.out"), "ran\n");
}

TEST_F(AttemptsTest, AScriptThatIgnoresTermIsKilledAfterKillWait) {
  Order(LaunchOrder("trap '' TERM; echo $$ >pid; sleep 600"));
  AwaitPid("pid");
  Terminate();

  EXPECT_EQ(AwaitPhase(Report::PHASE_CLEAN).exit().signal(), SIGKILL);
  EXPECT_THAT(Content("slurm-7.out"), HasSubstr("DUE TO JOB REQUEUE ***"));
}

TEST_F(AttemptsTest, AShepherdEndsItsJobAtTheDeadlineByItself) {
  Order(LaunchOrder("echo $$ >pid; sleep 600"));
  AwaitPid("pid");
  Terminate("when another store asks, this job is not meant");
  v1::NodeOrder order;
  order.set_deadline(1);
  Order(order);
  const Report report = AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_TRUE(report.timed_out());
  EXPECT_EQ(report.exit().signal(), SIGTERM);
}

TEST_F(AttemptsTest, AFileThatCannotBeOpenedIsNamed) {
  v1::NodeOrder order = LaunchOrder("true");
  order.mutable_launch()->mutable_job()->mutable_spec()->set_stdin_path("absent");
  Order(order);
  const Report report = AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_EQ(report.fault(), Report::FAULT_JOB_FILES);
  EXPECT_THAT(report.detail(), HasSubstr("absent: No such file or directory"));
}

TEST_F(AttemptsTest, TheJobOfADeadShepherdIsKilledAndReportedLost) {
  Order(LaunchOrder("setsid sleep 600 & echo $! >leak; kill -KILL $PPID; sleep 600"));
  const pid_t leak = AwaitPid("leak");

  EXPECT_EQ(AwaitPhase(Report::PHASE_CLEAN).fault(), Report::FAULT_LOST);
  Await([&] { return kill(leak, 0) != 0; });
}

TEST_F(AttemptsTest, TaskHooksRunAroundTheScript) {
  settings_.task_prolog = Program("before", "echo export WHO=site; echo print hello");
  settings_.task_epilog = Program("after", "echo $SLURM_TASK_PID >ended");
  Order(LaunchOrder("echo $WHO; echo $$ >pid"));
  AwaitPhase(Report::PHASE_CLEAN);

  EXPECT_EQ(Content("slurm-7.out"), "hello\nsite\n");
  EXPECT_EQ(AwaitPid("ended"), AwaitPid("pid"));
}

}  // namespace
}  // namespace sluice::node
