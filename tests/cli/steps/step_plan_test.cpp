#include "cli/steps/step_plan.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

// Within a job of `sbatch -N3 --ntasks-per-node=2 -c2 --mem=1000 -J outer`.
class StepPlanTest : public testing::Test {
 protected:
  static constexpr std::pair<const char*, const char*> kVariables[] = {
      {"SLURM_JOB_ID", "7"},
      {"SLURM_JOB_NAME", "outer"},
      {"SLURM_NNODES", "3"},
      {"SLURM_NTASKS", "6"},
      {"SLURM_NTASKS_PER_NODE", "2"},
      {"SLURM_CPUS_PER_TASK", "2"},
      {"SLURM_TRES_PER_TASK", "cpu=2"},
      {"SLURM_MEM_PER_NODE", "1000"}};

  StepPlanTest() {
    for (const auto& [name, value] : kVariables) setenv(name, value, 1);
  }
  ~StepPlanTest() override {
    for (const auto& [name, value] : kVariables) unsetenv(name);
  }

  static v1::CreateStepRequest::Component Asked(std::string_view line, bool inside_job = true) {
    StepPlan plan{.inside_job = inside_job};
    plan.jobs = {FromText<v1::Job>("id: 7 status { shares {} shares {} shares {} }")};
    v1::CreateStepRequest request;
    EXPECT_EQ(ReadSrunWords(WordsOf(line), plan).Text(), "");
    EXPECT_EQ(PlanComponents(Settings{}, plan).Text(), "");
    EXPECT_EQ(RequestFor(plan, request).Text(), "");
    return request.components().empty() ? v1::CreateStepRequest::Component()
                                        : request.components(0);
  }
};

TEST_F(StepPlanTest, ABareStepIsTheWholeJobUnderItsOwnName) {
  const auto step = Asked("/bin/true -n1");
  EXPECT_EQ(step.spec().name(), "true");
  EXPECT_EQ(step.spec().min_nodes(), 3);
  EXPECT_EQ(step.spec().tasks(), 6);
  EXPECT_EQ(step.spec().cpus_per_task(), 2);
  EXPECT_TRUE(step.exact());
}

TEST_F(StepPlanTest, AnOptionPutsAsideTheVariablesThatContradictIt) {
  EXPECT_FALSE(Asked("--ntasks-per-node=1 true").spec().has_tasks());
  EXPECT_FALSE(Asked("-N3 -n3 true").spec().has_tasks_per_node());
  EXPECT_FALSE(Asked("-x n2 true").spec().has_min_nodes());
  EXPECT_FALSE(Asked("--cpus-per-gpu=1 true").spec().has_cpus_per_task());
  EXPECT_EQ(Asked("-c1 true").spec().cpus_per_task(), 1);
  EXPECT_EQ(Asked("--mem-per-cpu=10 true").spec().memory_per_cpu(), 10);
  EXPECT_EQ(Asked("--gres=none true").spec().tres_per_node(), "none");
}

TEST_F(StepPlanTest, TheVariablesSayNothingOfAnotherJob) {
  const v1::JobSpec spec = Asked("true", false).spec();
  EXPECT_FALSE(spec.has_tasks() || spec.has_min_nodes() || spec.has_memory_per_node());
}

TEST(JobOptionTables, NoNameOrLetterIsUsedTwice) {
  for (const auto& rows : {SrunOptionRows(), SallocOptionRows()}) {
    std::set<std::string> seen;
    for (const auto& row : rows) {
      EXPECT_TRUE(row.letter == 0 || seen.emplace(1, row.letter).second) << row.letter;
      for (const auto name : SplitList(row.names, '|'))
        EXPECT_TRUE(seen.emplace(name).second) << name;
    }
  }
}

}  // namespace
}  // namespace sluice::cli
