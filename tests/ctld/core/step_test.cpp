#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/strings.h"
#include "ctld/core/attendance.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/node_link.h"
#include "ctld/core/step_control.h"
#include "ctld/core/step_creation.h"
#include "ctld/core/tickets.h"
#include "ctld/core/tres.h"
#include "tests/ctld/test_controller.h"

namespace sluice::core {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kWithGpus =
    "GresTypes=gpu\nAccountingStorageTRES=gres/gpu\nSlurmdTimeout=0\n"
    "NodeName=g[1-2] CPUs=4 RealMemory=4000 Gres=gpu:4\nPartitionName=gpu Nodes=g[1-2]\n";

// A cluster with one job, whose id is 1.
class OneJob : public TestController {
 public:
  explicit OneJob(const std::string& spec) : TestController(kWithGpus), id_(Submit(spec)) {}

  const Job& job() const { return TestController::job(id_); }

  Result<v1::CreateStepReply> Create(const std::string& component, const std::string& more = "",
                                     const Caller& caller = kAlice) {
    auto reply = CreateStep(
        state(), caller,
        Proto<v1::CreateStepRequest>("components { job_id: 1 " + component + " } " + more), false);
    Settle();
    return reply;
  }

  // "n1:0,1 n2:2" for the ranks on each node, or else "waits" or the error.
  std::string Start(const std::string& component) {
    const Result<v1::CreateStepReply> reply = Create(component);
    if (!reply.ok()) return std::string(ErrorOf(reply));
    if (reply->granted().empty()) return "waits";
    std::vector<std::string> nodes;
    for (const v1::NodeShare& share : job().status.steps().rbegin()->shares())
      nodes.push_back(fmt::format("{}:{}", share.node(), Join(share.ranks())));
    return Join(nodes, " ");
  }

  void Report(const std::string& node, const std::string& report) {
    Receive(state(), node,
            Proto<v1::NodeMessage>("step_report { attempt { job_id: 1 } " + report + " }"));
    Settle();
  }

  // Of every step, from the store: "0 COMPLETED".
  std::vector<std::string> History() {
    auto cursor = store().ReadHistory(
        *store::HistoryQuery::Create(Proto<v1::HistoryRequest>("filter { jobs { id: 1 } }")));
    v1::JobPage page;
    INVARIANT((*cursor)->NextPage(page).ok());
    std::vector<std::string> steps;
    for (const v1::Step& step : page.jobs(0).status().steps())
      steps.push_back(fmt::format("{} {}", step.id(), StateName(step.state())));
    return steps;
  }

 private:
  JobId id_;
};

TEST(Steps, DistributionsDealOutTheRanks) {
  OneJob cluster("min_nodes: 3 tasks: 12");
  const auto start = [&](const std::string& spec) {
    return cluster.Start("overlap: true spec { " + spec + " }");
  };
  EXPECT_EQ(start(""), "n1:0 n2:1 n3:2");
  EXPECT_EQ(start("tasks: 7"), "n1:0,1,2 n2:3,4 n3:5,6");
  EXPECT_EQ(start("tasks: 7 distribution: 'cyclic'"), "n1:0,3,6 n2:1,4 n3:2,5");
  EXPECT_EQ(start("tasks: 9 distribution: 'plane=2'"), "n1:0,1,6,7 n2:2,3,8 n3:4,5");
  EXPECT_EQ(start("tasks: 7 distribution: 'block,Pack'"), "n1:0,1,2,3 n2:4,5 n3:6");
  EXPECT_EQ(start("distribution: 'arbitrary' required_nodes: 'n3,n1,n3'"), "n1:1 n3:0,2");
  EXPECT_EQ(start("tasks: 6 required_nodes: 'n3'"), "n1:0,1,2 n3:3,4,5");
  EXPECT_EQ(start("tasks: 13"), "TOO_MANY_CPUS");
  EXPECT_EQ(start("required_nodes: 'n4'"), "NODE_CONFIG_UNAVAILABLE");
  EXPECT_EQ(start("memory_per_node: 2001"), "INVALID_MEMORY");
  EXPECT_EQ(start("tres_per_node: 'gres/gpu:1'"), "INVALID_GRES");
}

TEST(Steps, OneThatWaitsIsToldWhoHoldsWhat) {
  OneJob cluster("tasks: 4 max_nodes: 1 memory_per_node: 1000");
  EXPECT_EQ(cluster.Start("exact: true spec { name: 'big' }"), "n1:0");
  EXPECT_THAT(cluster.Create("exact: true")->waiting(),
              ElementsAre("waiting for memory: step 1.0 (big) holds 1 CPUs, 1000M on n1",
                          HasSubstr("--mem")));
  EXPECT_EQ(ErrorOf(cluster.Create("exact: true", "immediate: true")), "NODES_BUSY");
  EXPECT_EQ(cluster.Start("exact: true spec { memory_per_node: 0 }"), "n1:0");
  cluster.Report("n1", "step: '0'");
  EXPECT_EQ(cluster.Start("exact: true"), "n1:0");
}

TEST(Steps, GpusForTheWholeStepAreSpreadOverItsNodes) {
  OneJob cluster("partition: 'gpu' min_nodes: 2 tasks: 8 tres_per_node: 'gres/gpu:4'");
  EXPECT_EQ(cluster.Start("exact: true spec { tasks: 1 tres_per_task: 'gres/gpu:3' }"), "g1:0");
  EXPECT_EQ(cluster.Start("exact: true spec { tres_per_job: 'gres/gpu:4' }"), "g1:0 g2:1");
  const v1::Step& step = *cluster.job().status.steps().rbegin();
  EXPECT_EQ(step.shares(0).gres(0).count(), 1);
  EXPECT_EQ(step.shares(1).gres(0).count(), 3);
  EXPECT_EQ(cluster.Start("exact: true spec { tasks: 1 tres_per_job: 'gres/gpu:2' }"), "waits");
  EXPECT_EQ(cluster.Start("exact: true spec { tasks: 1 tres_per_job: 'gres/gpu:1' }"), "g2:0");
}

TEST(Steps, EndWithTheirLastNodeAndOutliveACrash) {
  OneJob cluster("min_nodes: 2");
  ASSERT_TRUE(cluster.Create("", "request_id: 'a'").ok());
  cluster.Report("n2", "step: '0' exit { code: 3 }");
  cluster.Crash();
  EXPECT_EQ(cluster.Create("", "request_id: 'a'")->granted_size(), 1);
  EXPECT_THAT(cluster.History(), ElementsAre("batch RUNNING", "0 RUNNING"));
  cluster.Report("n1", "step: '0' exit { signal: 15 }");
  cluster.Report("n1", "step: '0' exit { code: 9 }");
  cluster.Start("");
  EXPECT_THAT(cluster.History(), ElementsAre("batch RUNNING", "0 FAILED", "1 RUNNING"));
  EXPECT_EQ(cluster.job().status.derived_exit().code(), 3);
  EXPECT_EQ(cluster.job().status.steps_size(), 2);
}

TEST(Steps, AreEndedByTheirOwnerTheirTimeLimitOrAFailedNode) {
  OneJob cluster("min_nodes: 2 no_kill: true");
  for (const char* spec : {"", "spec { time_limit: 1 }", ""})
    cluster.Start(spec + " overlap: true"s);
  const char* const kill = "step { job { id: 1 } step: '0' } signal: 9";
  EXPECT_EQ(ErrorOf(cluster.Call(&SignalStep, kill, kBob)), "ACCESS_DENIED");
  EXPECT_TRUE(cluster.Call(&SignalStep, kill, kAlice).ok());
  cluster.Wait(60s);
  EXPECT_TRUE(cluster.Call(&UpdateNodes, "nodes: 'n2' change: CHANGE_DOWN reason: 'smoke'").ok());
  EXPECT_THAT(cluster.History(),
              ElementsAre("batch RUNNING", "0 CANCELLED", "1 TIMEOUT", "2 NODE_FAIL"));
  EXPECT_EQ(cluster.Start(""), "n1:0");
}

TEST(Steps, OneThatIsNeverLaunchedGivesItsRoomBack) {
  OneJob cluster("");
  cluster.Start("");
  EXPECT_EQ(cluster.Start(""), "waits");
  cluster.Wait(TicketLife(cluster.state().settings()));
  EXPECT_THAT(cluster.History(), ElementsAre("batch RUNNING", "0 CANCELLED"));
  EXPECT_EQ(cluster.Start(""), "n1:0");
}

TEST(Steps, TicketsAreForTheOwner) {
  OneJob cluster("");
  EXPECT_EQ(ErrorOf(cluster.Create("", "", kBob)), "ACCESS_DENIED");
  cluster.Start("");
  const char* const attach = "purpose: ATTACH step { job { id: 1 } step: '0' }";
  EXPECT_EQ(ErrorOf(cluster.Call(&Reach, attach, kBob)), "ACCESS_DENIED");
  EXPECT_EQ(ErrorOf(cluster.Call(&Reach, "purpose: LAUNCH step { job { id: 1 } step: '0' }")),
            "INVALID_REQUEST");
  EXPECT_EQ(ErrorOf(cluster.Call(&Reach, "purpose: PROCESSES node: 'n2'", kAlice)),
            "ACCESS_DENIED");
  v1::Ticket ticket;
  ticket.ParseFromString(cluster.Call(&Reach, attach, kAlice)->items(0).ticket());
  EXPECT_EQ(ticket.uid(), kAlice.uid);
  EXPECT_THAT(ticket.nodes(), ElementsAre("n1"));
}

TEST(Allocations, EndWhenNobodyAttendsUnlessTheirStepRuns) {
  OneJob cluster("kind: KIND_FOR_STEP");
  const JobId attended = cluster.Submit("kind: KIND_ATTENDED");
  const JobId detached = cluster.Submit("kind: KIND_DETACHED");
  cluster.Start("");
  cluster.Wait(kTimeToReturn);
  EXPECT_EQ(cluster.Show(attended), "CANCELLED");
  EXPECT_TRUE(cluster.job().IsRunning());
  cluster.Report("n1", "step: '0' exit { code: 2 }");
  cluster.Wait(1s);
  EXPECT_EQ(cluster.job().status.state(), v1::JOB_FAILED);
  EXPECT_EQ(cluster.Show(detached), "RUNNING n1");
  EXPECT_TRUE(cluster.starts().empty());
}

TEST(Allocations, GetTimeToComeBackAfterARestart) {
  OneJob cluster("kind: KIND_ATTENDED");
  cluster.Crash();
  cluster.Wait(59s);
  EXPECT_TRUE(cluster.job().IsRunning());
  cluster.Wait(1s);
  EXPECT_EQ(cluster.job().status.state(), v1::JOB_CANCELLED);
}

void CheckNothingIsGivenTwice(const Job& job) {
  for (const v1::NodeShare& own : job.status.shares()) {
    IndexSet cpus;
    Mebibytes memory = 0;
    int64_t gpus = 0;
    for (const v1::Step& step : job.status.steps()) {
      const auto share = std::ranges::find(step.shares(), own.node(), &v1::NodeShare::node);
      if (share == step.shares().end() || share->released()) continue;
      const IndexSet ids = IndexSet::Parse(share->cpu_ids()).value_or(IndexSet{});
      RC_ASSERT(cpus.Intersection(ids).empty() && ids.size() >= share->tasks());
      cpus.Add(ids);
      memory += share->memory();
      for (const v1::GresShare& gres : share->gres()) gpus += gres.count();
    }
    RC_ASSERT(cpus.size() <= own.cpus() && memory <= own.memory() && gpus <= 4);
  }
}

RC_GTEST_PROP(Steps, NeverHaveMoreThanTheirJob, ()) {
  OneJob cluster("partition: 'gpu' min_nodes: 2 tasks: 7 tres_per_node: 'gres/gpu:4'");
  for (int round = 0; round < 12; ++round) {
    const uint32_t tasks = *rc::gen::inRange(1U, 6U);
    const std::string layout = cluster.Start(fmt::format(
        "exact: {} spec {{ tasks: {} {} {} distribution: '{}' }}", *rc::gen::inRange(0, 5) > 0,
        tasks,
        *rc::gen::element("", "memory_per_node: 700", "memory_per_cpu: 300", "cpus_per_task: 2"),
        *rc::gen::element("", "tres_per_node: 'none'", "tres_per_job: 'gres/gpu:3'",
                          "tres_per_task: 'gres/gpu:1'"),
        *rc::gen::element("block", "cyclic", "plane=2", "block,Pack")));
    if (layout.starts_with('g')) {
      IndexSet ranks;
      for (const v1::NodeShare& share : cluster.job().status.steps().rbegin()->shares()) {
        for (const uint32_t rank : share.ranks()) ranks.Add(rank);
      }
      RC_ASSERT(ranks.size() == tasks && ranks.last() == tasks - 1);
    }
    CheckNothingIsGivenTwice(cluster.job());
    cluster.Report(*rc::gen::element("g1", "g2"),
                   fmt::format("step: '{}'", *rc::gen::inRange(0, 4)));
  }
}

}  // namespace
}  // namespace sluice::core
