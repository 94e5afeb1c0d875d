#include "ctld/sim/simulate.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "ctld/sim/report.h"
#include "ctld/sim/virtual_cluster.h"
#include "tests/common/scratch_folder.h"

namespace sluice::sim {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Time kStart = FromUnix(1'000'000);
constexpr std::string_view kPreamble = "ClusterName=test\nSlurmctldHost=localhost\n";
constexpr std::string_view kTwoNodes =
    "NodeName=n[1-2] CPUs=4 RealMemory=1000\nPartitionName=all Nodes=ALL Default=YES\n";

Config ConfigOf(std::string_view nodes, std::string_view more = "") {
  return *ParseConfig({{"slurm.conf", fmt::format("{}{}{}", kPreamble, nodes, more)}});
}

TraceJob Job(Duration submit, uint32_t cpus, Duration run_time, uint32_t limit) {
  return {.submit = submit, .run_time = run_time, .time_limit = limit, .cpus = cpus};
}

// In the order of submission.
std::vector<int64_t> Waits(Replay replay) {
  std::ranges::sort(replay.outcomes, {}, &Outcome::submit);
  std::vector<int64_t> waits;
  for (const Outcome& outcome : replay.outcomes) waits.push_back(outcome.wait().count());
  return waits;
}

// EASY backfill as textbooks have it, on a plain count of CPUs. Requires jobs within their limits.
std::vector<int64_t> EasyWaits(const std::vector<TraceJob>& jobs, uint32_t cpus) {
  std::vector<int64_t> waits(jobs.size(), -1);
  const auto start_of = [&](size_t i) { return jobs[i].submit + Duration{waits[i]}; };
  for (Duration now{0}; std::ranges::count(waits, -1) > 0; ++now) {
    std::map<Duration, uint32_t> releases;
    uint32_t free = cpus;
    const auto occupy = [&](size_t i) {
      releases[start_of(i) + Minutes{*jobs[i].time_limit}] += jobs[i].cpus;
      free -= jobs[i].cpus;
    };
    for (size_t i = 0; i < jobs.size(); ++i) {
      if (waits[i] >= 0 && start_of(i) + jobs[i].run_time > now) occupy(i);
    }
    std::optional<Duration> shadow;
    uint32_t extra = 0;
    for (size_t i = 0; i < jobs.size() && jobs[i].submit <= now; ++i) {
      if (waits[i] >= 0) continue;
      const bool outlasts = shadow && now + Minutes{*jobs[i].time_limit} > *shadow;
      if (jobs[i].cpus <= free && (!outlasts || jobs[i].cpus <= extra)) {
        waits[i] = (now - jobs[i].submit).count();
        extra -= outlasts ? jobs[i].cpus : 0;
        occupy(i);
      } else if (!shadow) {
        extra = free;
        for (auto release = releases.begin(); extra < jobs[i].cpus; ++release) {
          extra += release->second;
          shadow = release->first;
        }
        extra -= jobs[i].cpus;
      }
    }
  }
  return waits;
}

TEST(Replay, WithOnePlaceIsEasyBackfill) {
  for (uint32_t seed = 1; seed <= 10; ++seed) {
    std::mt19937 random(seed);
    Trace trace;
    for (Duration submit{0}; trace.jobs.size() < 80; submit += Duration{1 + random() % 60}) {
      const uint32_t limit = 1 + random() % 6;
      const uint32_t cpus = 1 + random() % (1 + random() % 12);
      const Duration run_time{std::min<int64_t>(1 + random() % 360, int64_t{limit} * 60)};
      trace.jobs.push_back(Job(submit, cpus, run_time, limit));
    }
    const Config config = ConfigOf("NodeName=n[1-12]\nPartitionName=all Nodes=ALL Default=YES\n",
                                   "SchedulerParameters=reserve_depth=1\n");
    EXPECT_EQ(Waits(*ReplayTrace(trace, config)), EasyWaits(trace.jobs, 12)) << "seed " << seed;
  }
}

TEST(Replay, MeasuresWaitsAndEndsJobsAtTheirLimit) {
  const Trace trace{.jobs = {Job(100s, 8, 500s, 2), Job(110s, 4, 5s, 1), Job(120s, 9, 5s, 1)}};
  const Replay replay = *ReplayTrace(trace, ConfigOf(kTwoNodes));
  const Metrics metrics = Measure(replay);
  EXPECT_EQ(metrics.jobs, 2);
  EXPECT_EQ(metrics.cut_short, 1);
  EXPECT_EQ(replay.skips.total(), 1);
  EXPECT_DOUBLE_EQ(metrics.mean_wait, 110.0 / 2);
  EXPECT_DOUBLE_EQ(metrics.bounded_slowdown, (1 + 115.0 / 10) / 2);
  EXPECT_DOUBLE_EQ(metrics.utilisation, (8.0 * 120 + 4 * 5) / (8 * 125));
}

TEST(Replay, CountsMemoryOnlyIfTheTraceHasIt) {
  Trace trace{.jobs = {Job(0s, 1, 50s, 1), Job(1s, 1, 50s, 1), Job(2s, 1, 50s, 1)}};
  EXPECT_THAT(Waits(*ReplayTrace(trace, ConfigOf(kTwoNodes))), ElementsAre(0, 0, 0));
  for (TraceJob& job : trace.jobs) job.memory = 600;
  EXPECT_THAT(Waits(*ReplayTrace(trace, ConfigOf(kTwoNodes))), ElementsAre(0, 0, 48));
}

TEST(Replay, NeedsNoAccounts) {
  const Config config = ConfigOf(kTwoNodes, "AccountingStorageEnforce=limits\n");
  EXPECT_THAT(Waits(*ReplayTrace({.jobs = {Job(0s, 1, 50s, 1)}}, config)), ElementsAre(0));
}

TEST(Replay, EndsAlthoughAJobCanNeverStart) {
  const Trace trace{.jobs = {Job(0s, 8, 50s, 1), Job(1s, 1, 50s, 1)}};
  const Replay replay =
      *ReplayTrace(trace, ConfigOf(kTwoNodes, "DownNodes=n2 State=DOWN\nPriorityWeightAge=10\n"));
  EXPECT_THAT(Waits(replay), ElementsAre(0));
  EXPECT_THAT(replay.skips.InWords(), ElementsAre(HasSubstr("out of service")));
  EXPECT_EQ(replay.cpus, 4);
}

TEST(Replay, TimeLostToPreemptionIsWaiting) {
  Trace trace{.jobs = {Job(0s, 8, 100s, 10), Job(30s, 8, 20s, 1)}};
  trace.jobs[1].partition = "high";
  const auto waits = [&](std::string_view mode) {
    const std::string more = fmt::format(
        "PreemptType=preempt/partition_prio\nPreemptMode={}\nSchedulerParameters=requeue_delay=60\n"
        "PartitionName=high Nodes=ALL PriorityTier=2\n",
        mode);
    return Waits(*ReplayTrace(trace, ConfigOf(kTwoNodes, more)));
  };
  EXPECT_THAT(waits("SUSPEND,GANG"), ElementsAre(20, 0));
  EXPECT_THAT(waits("REQUEUE"), ElementsAre(90, 0));
}

class Faults : public ::testing::Test {
 protected:
  Faults() : cluster(*VirtualCluster::Create(ConfigOf(kTwoNodes, "MinJobAge=0\n"), kStart)) {}

  const core::Job& Start(Duration run_time) {
    const JobId id = *cluster->Submit({}, run_time);
    cluster->Settle();
    return cluster->state().jobs.at(id);
  }

  std::unique_ptr<VirtualCluster> cluster;
};

TEST_F(Faults, AJobOutlivesAShortDisconnection) {
  const core::Job& job = Start(60s);
  cluster->Disconnect(0);
  cluster->AdvanceTo(kStart + 100s);
  EXPECT_TRUE(job.IsRunning());
  cluster->Connect(0);
  cluster->Settle();
  EXPECT_EQ(job.status.state(), v1::JOB_COMPLETED);
  EXPECT_EQ(job.status.end_time(), ToUnix(kStart + 60s));
}

TEST_F(Faults, AJobMovesOffANodeThatStaysSilent) {
  const core::Job& job = Start(1h);
  cluster->Disconnect(0);
  cluster->RunUntilIdle();
  EXPECT_EQ(job.status.state(), v1::JOB_COMPLETED);
  EXPECT_EQ(job.status.restarts(), 1);
  EXPECT_EQ(job.status.nodes(), "n2");
}

TEST_F(Faults, ARebootRequeuesTheJob) {
  const core::Job& job = Start(1h);
  cluster->Reboot(0);
  cluster->Connect(0);
  cluster->Settle();
  EXPECT_TRUE(job.IsPending());
  EXPECT_EQ(job.status.restarts(), 1);
}

class Command : public ::testing::Test {
 protected:
  Command() {
    std::ofstream(trace) << "1 0 0 600 3 -1 -1 3 600 -1 1 1\n"
                            "2 0 0 600 4 -1 -1 4 600 -1 1 1\n"
                            "3 0 0 900 1 -1 -1 1 900 -1 1 1\n"
                            "4 0 0 -1 1 -1 -1 1 900 -1 5 1\n";
  }

  // Standard output if the command succeeds, and standard error if not.
  std::string Run(std::string_view options) {
    std::vector<std::string> words{"simulate", trace};
    for (const std::string_view word : SplitList(options, ' ')) words.emplace_back(word);
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const int status = RunSimulate(static_cast<int>(words.size()), argv.data());
    const std::string errors = ::testing::internal::GetCapturedStderr();
    const std::string output = ::testing::internal::GetCapturedStdout();
    return status == 0 ? output : errors;
  }

  const ScratchFolder folder;
  const std::string trace = folder / "trace.swf";
};

TEST_F(Command, ReportsWhatAPolicyMakesOfATrace) {
  EXPECT_THAT(Run("--cpus 4"), AllOf(HasSubstr("mean_wait         600.0 s"),
                                     HasSubstr("1 skipped, on line 4: no run time")));
  EXPECT_THAT(Run("--cpus 4 --set reserve_depth=0 --json"),
              AllOf(HasSubstr("\"jobs\": 3,"), HasSubstr("\"mean_wait\": 300.0,"),
                    HasSubstr("\"utilisation\": 0.85,"), HasSubstr("\"skipped\": 1,")));
}

TEST_F(Command, SetOverridesTheFile) {
  std::ofstream(folder / "slurm.conf")
      << kPreamble << "NodeName=n1 CPUs=4\nPartitionName=all Nodes=n1 Default=YES\n"
      << "SchedulerParameters=reserve_depth=0\n";
  const std::string file = "-f " + folder / "slurm.conf";
  EXPECT_THAT(Run(file), HasSubstr("300.0 s"));
  EXPECT_THAT(Run(file + " --set reserve_depth=1"), HasSubstr("600.0 s"));
}

TEST_F(Command, DrawsAChart) {
  Run("--cpus 4 --svg " + folder / "chart.svg");
  // All four CPUs are in use for 600 of 2,100 seconds, which is the top of the first panel.
  EXPECT_THAT(
      *ReadFile(folder / "chart.svg"),
      AllOf(HasSubstr("3 jobs on 4 CPUs"), HasSubstr("V70.0h1"), ::testing::EndsWith("</svg>\n")));
}

TEST_F(Command, RefusesWhatWouldMislead) {
  EXPECT_THAT(Run("--cpus 0"), HasSubstr("--cpus 0: give a whole number"));
  EXPECT_THAT(Run("--cpus 4 -f x"), HasSubstr("not both"));
  EXPECT_THAT(Run("--cpus 4 --set reserve_dept=1"), HasSubstr("no use for \"reserve_dept\""));
  EXPECT_THAT(Run("--cpus 4 --set reserve_depth=-1"), HasSubstr("is a whole number"));
  EXPECT_THAT(Run("--cpus 4 --set backfill_order=longest"), HasSubstr("priority or shortest"));
  EXPECT_THAT(Run("--cpus 4 --svg " + folder / "no/such.svg"), HasSubstr("cannot write"));
  EXPECT_THAT(Run("--cpus"), HasSubstr("--cpus needs a value"));
  EXPECT_THAT(Run("--cpu-count 4"), HasSubstr("unknown option --cpu-count"));
}

}  // namespace
}  // namespace sluice::sim
