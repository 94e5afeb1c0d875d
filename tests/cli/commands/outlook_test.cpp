// sfree, `sluice why` and `sluice plan`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/format/chart.h"
#include "cli/format/explanation.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using testing::HasSubstr;

// Friday 2 January 1970, at midnight.
const Display kDisplay{.now = 86400};

constexpr const char* kCluster = R"(
  nodes { name: "n1" partitions: "gpu" state: MIXED effective_cpus: 4 allocated_cpus: 3
          hardware { cpus: 4 memory: 4096 } allocated_memory: 1024 gres: "gpu:a100:2,gpu,fpga:8"
          gres_used { name: "gpu" count: 1 } load { free_tmp_disk: 512 tmp_disk: 10240 } }
  nodes { name: "n2" partitions: "batch" state: IDLE drain: true reason: "fan" effective_cpus: 4
          hardware { cpus: 4 memory: 4096 } }
  partitions { spec { name: "batch" } }
  partitions { spec { name: "gpu" } })";

std::vector<v1::Node> Nodes() {
  const auto cluster = FromText<v1::ClusterDescription>(kCluster);
  return {cluster.nodes().begin(), cluster.nodes().end()};
}

TEST(Sfree, NothingIsFreeOnADrainedNode) {
  FakeController controller;
  controller.Reply<v1::ClusterDescription>(kCluster);
  EXPECT_EQ(controller.Run("sfree", Sfree, {}).out,
            "Node Name   CPUs Free   GPUs Free    Memory Free   Scratch Space Free\n"
            "n1              1 / 4       2 / 3   3.0 / 4.0 GB        0.5 / 10.0 GB\n"
            "n2              0 / 4       0 / 0   0.0 / 4.0 GB                  N/A   (drained)\n");
}

TEST(Sfree, AMisspeltNameIsAnErrorAndNotAnEmptyList) {
  FakeController controller;
  for (const std::string word : {"-pgpus", "-nn3"}) {
    controller.Reply<v1::ClusterDescription>(kCluster);
    EXPECT_THAT(controller.Run("sfree", Sfree, {word}).err, HasSubstr("error: Invalid"));
  }
}

constexpr const char* kWaiting = R"(
  job { id: 3 status { partition: "batch" reason: "Resources" memory_per_cpu: 4000 } }
  blocking_jobs { job_id: 1 user: "alice" nodes: "n1" end_time: 88200 }
  blocking_reservations { name: "pm" nodes: "n1" start_time: 93600 end_time: 97200
                          maintenance: true }
  unavailable_nodes: "n2" expected_start: 97200 expected_nodes: "n1"
  starts_now_with { time_limit: 119 memory: 1024 })";

TEST(Why, NamesAllThatIsInTheWay) {
  const std::vector<v1::Node> nodes = Nodes();
  EXPECT_EQ(
      ExplanationText(FromText<v1::Explanation>(kWaiting), std::span(nodes).last(1), kDisplay),
      "Job 3 waits in partition batch (Resources).\n"
      "  Job 1 of alice is using n1 until 1970-01-02T00:30:00 (in 30 minutes).\n"
      "  Reservation pm holds n1 for maintenance from 1970-01-02T02:00:00 (in 2 hours) until "
      "1970-01-02T03:00:00 (in 3 hours).\n"
      "  n2 is drained: fan.\n"
      "It is expected to start on n1 at 1970-01-02T03:00:00 (in 3 hours).\n"
      "It would start now with --time=01:59:00, or with --mem-per-cpu=1G.\n");
}

TEST(Why, NamesTheNodeThatACompletingJobAwaits) {
  const auto explanation = FromText<v1::Explanation>(R"(job { id: 3 status {
      state: JOB_CANCELLED completing: true
      shares { node: "n1" released: true } shares { node: "n2" } } })");
  EXPECT_EQ(NodesOfInterest(explanation), "n2");
  EXPECT_THAT(ExplanationText(explanation, {}, kDisplay), HasSubstr("have yet to end on n2.\n"));
}

TEST(Why, JsonIsValidWhateverTheText) {
  FakeController controller;
  auto explanation = FromText<v1::Explanation>(kWaiting);
  explanation.add_blocking_limits()->set_name("L");
  explanation.mutable_blocking_limits(0)->set_detail("\"\xff");
  *explanation.add_blocking_limits() = FromText<v1::Explanation::BlockingLimit>(
      "name: 'MaxJobs' owner: 'account a' limit: 0 used: 2");
  controller.Reply(explanation);
  const std::string json = controller.Run("sluice", Why, {"3", "--json"}).out;
  EXPECT_THAT(json, HasSubstr(R"("blocking_jobs":[1],"blocking_reservations":["pm"],)"
                              R"("blocking_limits":[{"name":"L","owner":null,"limit":null,)"
                              R"("used":null,"detail":"\"\ufffd"},{"name":"MaxJobs",)"
                              R"("owner":"account a","limit":0,"used":2,"detail":""}])"));
  EXPECT_THAT(json, HasSubstr(R"("starts_now_with":{"time_limit":119,"memory":1024})"));
}

Chart SampleChart(const std::string& reservations, std::optional<Duration> span) {
  const auto page = FromText<v1::JobPage>(R"(
    jobs { id: 1 spec { user: "<al>" }
           status { state: JOB_RUNNING nodes: "n1" start_time: 1 end_time: 88200
                    shares { node: "n1" cpus: 3 } } }
    jobs { id: 2 spec { user: "bob" } status { cpus: 4 time_limit: 60 }
           outlook { expected_start: 88200 planned_nodes: "n1" } }
    jobs { id: 3 status { cpus: 4 time_limit: 60 } })");
  std::vector<const v1::Job*> jobs;
  for (const v1::Job& job : page.jobs()) jobs.push_back(&job);
  return BuildChart(Nodes(), jobs, FromText<v1::ReservationList>(reservations), kDisplay, span);
}

TEST(Plan, DrawsNodesAndBarsOnOneAxis) {
  const Chart chart = SampleChart(
      R"(reservations { name: "pm" nodes: "n[1-2]" start_time: 92880 end_time: 99999 })",
      Minutes{120});
  const std::string text = ChartText(chart, 0, 40);
  EXPECT_THAT(text, HasSubstr("n1                                 +++++==========...RR\n"
                              "n2                                 xxxxxxxxxxxxxxxxxxRR\n"));
  EXPECT_THAT(text, HasSubstr("1            <al>     n1           #####...............\n"
                              "2            bob      n1           .....==========.....\n"
                              "pm                    n[1-2]       ..................R>\n"));
  EXPECT_THAT(text, HasSubstr("no place in this window: 1\n"));
}

TEST(Plan, TheWindowEndsWithWhatIsPlannedOnItsNodes) {
  const Chart chart = SampleChart(
      R"(reservations { name: "far" nodes: "n9" start_time: 200000 end_time: 203600 })", {});
  EXPECT_EQ(chart.until, 88200 + 3600);
}

TEST(Plan, AWeekdayReservationSkipsTheWeekend) {
  const Chart chart = SampleChart(R"(reservations { name: "r" nodes: "n2" start_time: 90000
                                      end_time: 93600 flags: RESERVATION_WEEKDAY })",
                                  std::chrono::days{4});
  std::vector<int64_t> starts;
  for (const Chart::Bar& bar : chart.bars) {
    if (bar.name == "r") starts.push_back(bar.start);
  }
  EXPECT_THAT(starts, testing::ElementsAre(90000, 90000 + 3 * 86400));
}

TEST(Plan, APictureGivesAJobItsShareOfTheNode) {
  const std::string svg = ChartSvg(SampleChart("", Minutes{120}));
  EXPECT_THAT(svg, HasSubstr("class='running' x='110.0' y='64.00' width='267.5' height='36.00'"));
  EXPECT_THAT(svg, HasSubstr("class='planned' x='377.5' y='64.00' width='535.0' height='48.00'"));
  EXPECT_THAT(svg, HasSubstr("of &#60;al&#62; on n1"));
}

}  // namespace
}  // namespace sluice::cli
