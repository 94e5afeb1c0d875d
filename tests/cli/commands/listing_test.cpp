// squeue, sinfo and sacct.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/format/history_fields.h"
#include "cli/format/node_fields.h"
#include "cli/format/queue_fields.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

constexpr const char* kJobs = R"(
  jobs { id: 1 spec { name: "sweep" user: "alice" }
         status { partition: "batch" priority: 5 reason: "Priority" time_limit: 90
                  array { job_id: 1 task_ids: "3-5" throttle: 2 } } }
  jobs { id: 2 spec { name: "sweep" user: "alice" }
         status { state: JOB_CANCELLED cancelled_by: 7 partition: "batch" nodes: "n1"
                  start_time: 100 end_time: 165 time_limit: 5 exit { signal: 15 }
                  array { job_id: 1 task_id: 1 } allocated_tres { name: "cpu" count: 2 }
                  steps { id: "batch" name: "batch" state: JOB_CANCELLED exit { signal: 15 }
                          usage { user_cpu_microseconds: 61500000 max_rss_bytes: 5120 } } } }
  jobs { id: 3 spec { name: "sweep" user: "alice" }
         status { partition: "batch" reason: "Priority" array { job_id: 1 task_id: 2 } } }
  jobs { id: 10 spec { name: "a\nb" user: "bob" }
         status { partition: "batch" priority: 9 reason: "Resources" time_limit: 4294967295 } })";

constexpr const char* kCluster = R"(
  nodes { name: "n1" partitions: "batch" state: MIXED allocated_cpus: 1 effective_cpus: 4
          hardware { cpus: 4 } }
  nodes { name: "n2" partitions: "batch" state: IDLE effective_cpus: 4 hardware { cpus: 4 } }
  nodes { name: "n3" partitions: ["batch", "gpu"] state: IDLE effective_cpus: 8
          hardware { cpus: 8 } }
  nodes { name: "n4" partitions: ["batch", "gpu"] state: IDLE drain: true not_responding: true
          reason: "fan" effective_cpus: 8 hardware { cpus: 8 } }
  partitions { spec { name: "batch" is_default: true max_time: 60 } }
  partitions { spec { name: "gpu" max_time: 4294967295 } })";

template <typename Reply>
std::string Listed(Verdict (*command)(Words, Client&), const char* reply_text,
                   const std::vector<std::string>& words) {
  FakeController controller;
  controller.Reply<Reply>(reply_text);
  const auto outcome = controller.Run("command", command, words);
  return outcome.out + outcome.err;
}

std::string Queue(const std::vector<std::string>& words) {
  return Listed<v1::JobPage>(Squeue, kJobs, words);
}
std::string History(const std::vector<std::string>& words) {
  return Listed<v1::JobPage>(Sacct, kJobs, words);
}
std::string Nodes(const std::vector<std::string>& words) {
  return Listed<v1::ClusterDescription>(Sinfo, kCluster, words);
}

constexpr const char* kPlacedJobs = R"(
  jobs { id: 1 spec { required_nodes: "n3,n1,n2,n1" } status { reason: "Resources" time_limit: 2160 } }
  jobs { id: 2 status { state: JOB_RUNNING nodes: "n3" time_limit: 1 } }
  jobs { id: 3 status { state: JOB_RUNNING nodes: "n[1-2]" time_limit: 1 } })";

TEST(Squeue, LengthsAndNodesOnTheRightAreNeverCut) {
  EXPECT_EQ(Listed<v1::JobPage>(Squeue, kPlacedJobs, {"-Si", "-o", "%.4l|%4l|%.4R"}),
            "TIME|TIME|NODE\n1-12:00:00|1-12|(Res\n1:00|1:00|  n3\n1:00|1:00|n[1-2]\n");
}

TEST(Squeue, HostlistsAreFoldedAndSortedByTheirFirstHost) {
  EXPECT_EQ(Listed<v1::JobPage>(Squeue, kPlacedJobs, {"-hSN", "-o", "%i:%n"}),
            "3:\n2:\n1:n[1-3]\n");
}

TEST(Squeue, SortsByStateAndPriorityAndRejoinsWaitingTasks) {
  EXPECT_EQ(Queue({"-o", "%i|%.4j|%2t|%l|%M|%R"}),
            "JOBID|NAME|ST|TIME_LIMIT|TIME|NODELIST(REASON)\n"
            "1_1|swee|CA|5:00|1:05|n1\n"
            "10| a b|PD|UNLIMITED|0:00|(Resources)\n"
            "1_[2-5%2]|swee|PD|1:30:00|0:00|(Priority)\n");
}

TEST(Squeue, PagesAndABrokenListingChangeNothing) {
  std::vector<std::string> pages;
  for (const auto all = FromText<v1::JobPage>(kJobs); const v1::Job& job : all.jobs()) {
    v1::JobPage page;
    *page.add_jobs() = job;
    pages.push_back(page.SerializeAsString());
  }
  FakeController controller;
  controller.Expect({.messages = pages, .end = FakeController::Answer::End::kHangUp});
  controller.Expect({pages});
  EXPECT_EQ(controller.Run("squeue", Squeue, {"-hSP", "-o", "%i"}).out, "1_[2-5%2]\n1_1\n10\n");
}

TEST(Squeue, ListsEachTaskInTheOrderAsked) {
  EXPECT_EQ(Queue({"-hr", "-S-u,-i", "-O", "JobArrayID:;"}), "10;\n1_5;\n1_4;\n1_3;\n1_2;\n1_1;\n");
}

TEST(Squeue, AsksForBriefRecordsOnlyWhenTheyWillDo) {
  FakeController controller;
  const auto is_brief = [&](const std::vector<std::string>& words) {
    controller.Expect({});
    controller.Run("squeue", Squeue, words);
    return controller.LastRequest<v1::ListJobsRequest>().brief();
  };
  EXPECT_TRUE(is_brief({"-l"}));
  EXPECT_FALSE(is_brief({"-o", "%k"}));
  EXPECT_FALSE(is_brief({"-S", "m"}));
}

TEST(Sinfo, GivesEachStateALine) {
  EXPECT_EQ(Nodes({}),
            "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\n"
            "batch*       up    1:00:00      1 drain* n4\n"
            "batch*       up    1:00:00      1    mix n1\n"
            "batch*       up    1:00:00      2   idle n[2-3]\n"
            "gpu          up   infinite      1 drain* n4\n"
            "gpu          up   infinite      1   idle n3\n");
}

TEST(Sinfo, CountsANodeOnceAcrossPartitions) {
  EXPECT_EQ(Nodes({"-ho", "%N %c %C %F"}), "n[1-4] 4+ 1/15/8/24 1/2/1/4\n");
  EXPECT_EQ(Nodes({"-eho", "%N %c"}), "n[1-2] 4\nn[3-4] 8\n");
}

TEST(Sinfo, FiltersByState) {
  EXPECT_EQ(Nodes({"-ho%N", "-t", "idle&~drain"}), "n[2-3]\n");
  EXPECT_EQ(Nodes({"-ho%R %D %t", "-t", "alloc"}), "batch 1 mix\ngpu 0 n/a\n");
  EXPECT_EQ(Nodes({"-Rho%E %N"}), "fan n4\n");
}

TEST(Sacct, ShowsAJobAndItsSteps) {
  EXPECT_EQ(History({"-j1_1.batch,1_1", "-o", "jobid,state,exit,totalcpu,maxrss%-6"}),
            "JobID             State ExitCode   TotalCPU MaxRSS \n"
            "------------ ---------- -------- ---------- ------ \n"
            "1_1          CANCELLED+      0:0  01:01.500        \n"
            "1_1.batch     CANCELLED     0:15  01:01.500 5K     \n");
}

TEST(Listings, EveryFieldHasAValueForEveryRow) {
  const auto all = [](const auto& fields) {
    std::string names;
    for (const auto& field : fields) names.append(field.name).append(",");
    return names;
  };
  EXPECT_EQ(std::ranges::count(Queue({"-O", all(JobFields())}), '\n'), 4);
  EXPECT_EQ(std::ranges::count(Queue({"-s", "-O", all(StepFields())}), '\n'), 1);
  EXPECT_EQ(std::ranges::count(Nodes({"-t", "mix", "-O", all(NodeFields())}), '\n'), 3);
  EXPECT_EQ(std::ranges::count(History({"-po", all(HistoryFields())}), '|'),
            6 * std::ssize(HistoryFields()));
}

TEST(Listings, AFailureNeverLooksLikeAnEmptyList) {
  for (const auto command : {Squeue, Sinfo, Sacct}) {
    FakeController controller;
    controller.Expect({.refusal = Refusal(Error::kAuthentication)});
    const auto outcome = controller.Run("command", command, {});
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, testing::HasSubstr("authentication error"));
    EXPECT_EQ(outcome.status, 1);
  }
}

}  // namespace
}  // namespace sluice::cli
