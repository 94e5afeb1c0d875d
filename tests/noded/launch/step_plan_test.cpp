#include "noded/launch/step_plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "noded/wire/environment.h"

namespace sluice::node {
namespace {

using testing::Contains;

class StepPlanTest : public testing::Test {
 protected:
  StepPlanTest() {
    step_.add_shares()->set_node("n1");
    v1::NodeShare& share = *step_.add_shares();
    share.set_node("n2");
    share.set_cpu_ids("0");
    share.add_ranks(1);
    share.add_ranks(3);
    launch_.add_programs()->add_arguments("true");
  }

  Result<StepPlan> Make() const { return MakeStepPlan(step_, launch_, {settings_, node_}, {}); }

  std::string Variable(std::string_view name) const {
    return std::string(Environment(Make()->launch().environment()).Get(name).value_or("unset"));
  }

  Settings settings_;
  NodeConfig node_{.name = "n2"};
  v1::Step step_;
  LaunchTasks launch_;
};

TEST_F(StepPlanTest, RanksAndNodesCountThroughTheComponents) {
  launch_.set_first_rank(10);
  launch_.set_first_part(4);
  launch_.add_environment("SLURM_NODEID=0");

  EXPECT_EQ(Variable("SLURM_NODEID"), "5");
  EXPECT_EQ(Variable("SLURM_GTIDS"), "11,13");
  EXPECT_THAT(Make()->tasks(1).environment(), Contains("SLURM_PROCID=13"));
}

TEST_F(StepPlanTest, AStepWithoutGpusInheritsNoneOfItsJobs) {
  launch_.add_environment("CUDA_VISIBLE_DEVICES=3");
  EXPECT_EQ(Variable("CUDA_VISIBLE_DEVICES"), "3");
  launch_.add_environment("SLURM_JOB_GPUS=3");
  EXPECT_EQ(Variable("CUDA_VISIBLE_DEVICES"), "unset");
}

TEST_F(StepPlanTest, BindingIsNamedOnlyWhereTheSiteBinds) {
  launch_.set_cpu_bind("verbose,rank");
  EXPECT_EQ(Variable("SLURM_CPU_BIND"), "unset");
  settings_.task_plugin = Parameters("task/affinity");
  EXPECT_EQ(Variable("SLURM_CPU_BIND"), "verbose,rank");
  launch_.set_cpu_bind("mask_cpu:0xffff,0xfffff");
  EXPECT_EQ(Variable("SLURM_CPU_BIND_LIST"), "FFFF,FFFFF");
}

TEST_F(StepPlanTest, TasksWithoutAProgramAreRefused) {
  launch_.add_programs();
  EXPECT_FALSE(Make().ok());
  launch_.clear_programs();
  EXPECT_FALSE(Make().ok());
}

}  // namespace
}  // namespace sluice::node
