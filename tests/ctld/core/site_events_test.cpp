// What the core tells a site: job events, triggers and the controller's prolog.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/base/strings.h"
#include "ctld/core/controller_prolog.h"
#include "ctld/core/job_control.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/triggers.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// "JOB:STATE", with a star for an outcome.
std::string Events(TestController& cluster) {
  std::vector<std::string> words;
  const v1::JobEventPage page = *cluster.store().ReadEvents(0);
  for (const v1::JobEvent& event : page.events()) {
    words.push_back(fmt::format("{}:{}{}", event.job().id(),
                                StateCode(ShownState(event.job().status())),
                                event.has_outcome() ? "*" : ""));
  }
  return Join(words, " ");
}

std::vector<std::string> Runs(TestController& cluster, Duration wait = 2s) {
  cluster.Wait(wait);
  std::vector<std::string> runs;
  for (const Errand& errand : cluster.TakeErrands())
    runs.push_back(Join(errand.programs) + " " + Join(errand.arguments, " "));
  return runs;
}

TEST(JobEvents, TellOfEveryChangeOfStateAcrossACrash) {
  TestController cluster("SchedulerParameters=requeue_delay=0\n");
  const JobId job = cluster.Submit("");
  ASSERT_TRUE(cluster.Call(&SuspendJobs, "jobs { id: 1 }").ok());
  cluster.Crash();
  ASSERT_TRUE(cluster.Call(&ResumeJobs, "jobs { id: 1 }").ok());
  ASSERT_TRUE(cluster.Call(&RequeueJobs, "filter { jobs { id: 1 } }").ok());
  cluster.Wait(1s);
  cluster.Exit(job, 1);
  EXPECT_EQ(Events(cluster), "1:PD 1:R 1:S 1:R 1:CG 1:PD 1:R 1:CG 1:F*");
}

TEST(JobEvents, GiveAnArraysOutcomeWithItsLastTask) {
  TestController cluster;
  cluster.Submit("array: '1-2'");
  cluster.Exit(JobId{1}, 0);
  cluster.Exit(JobId{2}, 0);
  EXPECT_EQ(Events(cluster), "1:PD 2:R 1:R 1:CG 1:CD 2:CG 2:CD*");
}

TEST(Triggers, TellOfNodesTogetherOnceAndOutlastACrash) {
  TestController cluster;
  const std::string trigger = "events: EVENT_DOWN program: '/alert now'";
  EXPECT_EQ(ErrorOf(cluster.Call(&SetTrigger, trigger, kAlice)), "ACCESS_DENIED");
  ASSERT_TRUE(cluster.Call(&SetTrigger, trigger).ok());
  EXPECT_EQ(ErrorOf(cluster.Call(&SetTrigger, trigger)), "DUPLICATE_TRIGGER");
  ASSERT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n[2-3]' change: CHANGE_DOWN reason: 'x'").ok());
  cluster.Crash();
  EXPECT_THAT(Runs(cluster), ElementsAre("/alert now n[2-3]"));
  ASSERT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n1' change: CHANGE_DOWN reason: 'x'").ok());
  EXPECT_THAT(Runs(cluster), IsEmpty());
}

TEST(Triggers, OnADrainedNodeWaitForItsJobsAndMayBePermanent) {
  TestController cluster;
  const JobId job = cluster.Submit("required_nodes: 'n1'");
  ASSERT_TRUE(
      cluster.Call(&SetTrigger, "events: EVENT_DRAINED program: '/a' permanent: true").ok());
  ASSERT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n[1-2]' change: CHANGE_DRAIN reason: 'x'").ok());
  EXPECT_THAT(Runs(cluster), ElementsAre("/a n2"));
  cluster.Exit(job, 0);
  EXPECT_THAT(Runs(cluster), ElementsAre("/a n1"));
}

TEST(Triggers, OfAJobComeAheadOfItsLimitAndAtItsEndAndThenGo) {
  TestController cluster;
  const JobId job = cluster.Submit("time_limit: 10");
  for (const char* trigger :
       {"events: EVENT_TIME offset: -60 program: '/soon'", "events: EVENT_FINI program: '/end'",
        "events: EVENT_DOWN program: '/never'"}) {
    ASSERT_TRUE(cluster.Call(&SetTrigger, std::string("job_id: 1 ") + trigger).ok());
  }
  EXPECT_THAT(Runs(cluster, 539s), IsEmpty());
  EXPECT_THAT(Runs(cluster, 1s), ElementsAre("/soon 1"));
  cluster.Exit(job, 0);
  EXPECT_THAT(Runs(cluster), ElementsAre("/end 1"));
  EXPECT_EQ(cluster.Call(&ListTriggers, "")->triggers_size(), 0);
}

TEST(ControllerProlog, HoldsBackAHeterogeneousJobUntilAllHaveEnded) {
  TestController cluster("PrologSlurmctld=/prolog\n");
  const JobId job = cluster.SubmitHet({"", ""});
  EXPECT_EQ(cluster.TakeErrands().size(), 2U);
  ControllerPrologEnded(cluster.state(), job, 0, {});
  cluster.Settle();
  cluster.Crash();
  EXPECT_THAT(cluster.starts(), IsEmpty());
  EXPECT_EQ(cluster.TakeErrands().size(), 1U);
  ControllerPrologEnded(cluster.state(), JobId{2}, 0, {});
  cluster.Settle();
  EXPECT_EQ(cluster.starts().at({job, 0}), 1);
}

TEST(ControllerProlog, ThatFailsForOneComponentRequeuesAll) {
  TestController cluster("PrologSlurmctld=/prolog\n");
  const JobId job = cluster.SubmitHet({"", ""});
  ControllerPrologEnded(cluster.state(), job, 0, Failure("no"));
  ControllerPrologEnded(cluster.state(), JobId{2}, 0, Failure("killed"));
  cluster.Settle();
  EXPECT_THAT(cluster.starts(), IsEmpty());
  EXPECT_TRUE(cluster.job(job).IsPending() && cluster.job(JobId{2}).IsPending());
}

}  // namespace
}  // namespace sluice::core
