#include "noded/launch/job_environment.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

class JobEnvironment : public testing::Test {
 protected:
  v1::NodeShare& AddShare(uint32_t cpus) {
    v1::JobStatus& status = *job_.mutable_status();
    v1::NodeShare& share = *status.add_shares();
    share.set_node(fmt::format("n{}", status.shares_size()));
    share.set_cpus(cpus);
    return share;
  }

  void Submit(const std::vector<std::string>& variables) {
    launch_.mutable_script()->set_environment(Join(variables, std::string(1, '\0')));
  }

  std::vector<std::string> Variables() const {
    return ScriptEnvironment(launch_, {settings_, node_, "host"});
  }

  const Settings settings_;
  NodeConfig node_{.name = "n1"};
  v1::NodeOrder::Launch launch_;
  v1::Job& job_ = *launch_.mutable_job();
};

TEST_F(JobEnvironment, UncountedTasksFillTheCpus) {
  for (const uint32_t cpus : {4, 4, 2}) AddShare(cpus);
  job_.mutable_spec()->set_cpus_per_task(2);

  EXPECT_THAT(Variables(),
              IsSupersetOf({"SLURM_JOB_CPUS_PER_NODE=4(x2),2", "SLURM_CPUS_ON_NODE=4",
                            "SLURM_TASKS_PER_NODE=2(x2),1", "SLURM_TRES_PER_TASK=cpu=2"}));
  EXPECT_THAT(Variables(), Not(Contains(StartsWith("SLURM_NTASKS="))));
}

TEST_F(JobEnvironment, GpusGoByTheNumbersOfTheirDeviceFiles) {
  node_.gres = {{"gpu", "a", 2, false, {"/dev/nvidia0", "/dev/nvidia3"}},
                {"gpu", "b", 1, false, {"/dev/nvidia2"}}};
  Submit({"CUDA_VISIBLE_DEVICES=7"});
  v1::NodeShare& share = AddShare(1);
  EXPECT_THAT(Variables(), Not(Contains(StartsWith("CUDA_VISIBLE_DEVICES="))));

  v1::GresShare& gpus = *share.add_gres();
  gpus.set_name("gpu");
  gpus.set_count(1);
  gpus.add_devices(1);
  job_.mutable_spec()->set_tres_per_job("gres/gpudirect:1,gres/gpu:a:1");
  EXPECT_THAT(Variables(),
              IsSupersetOf({"CUDA_VISIBLE_DEVICES=3", "SLURM_GPUS_ON_NODE=1", "SLURM_GPUS=a:1"}));
}

TEST_F(JobEnvironment, WhatDescribesAParentJobIsDropped) {
  Submit({"SLURM_CPU_BIND=cores", "SLURM_MPI_TYPE=pmix"});
  EXPECT_THAT(Variables(), Contains("SLURM_CPU_BIND=cores"));

  Submit({"SLURM_CPU_BIND=cores", "SLURM_MPI_TYPE=pmix", "SLURM_JOB_ID=9"});
  EXPECT_THAT(Variables(), Contains("SLURM_MPI_TYPE=pmix"));
  EXPECT_THAT(Variables(), Not(Contains("SLURM_CPU_BIND=cores")));
  EXPECT_THAT(Variables(), Not(Contains("SLURM_JOB_ID=9")));
}

TEST_F(JobEnvironment, TheTopologyPatternFollowsTheAddress) {
  launch_.set_topology_address("top.leaf.n1");
  EXPECT_THAT(Variables(), Contains("SLURM_TOPOLOGY_ADDR_PATTERN=switch.switch.node"));
}

RC_GTEST_FIXTURE_PROP(JobEnvironment, CountsPerNodeExpandToTheAllocation, ()) {
  const auto cpus =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<uint32_t>>(rc::gen::inRange(1U, 4U)));
  for (const uint32_t count : cpus) AddShare(count);
  std::vector<uint32_t> expanded;
  for (const std::string& entry : Variables()) {
    const auto [name, value] = SplitOnce(entry, '=');
    if (name != "SLURM_JOB_CPUS_PER_NODE") continue;
    for (const std::string_view run : Split(*value, ',')) {
      const size_t times =
          run.size() == 1 ? 1 : *ParseNumber<size_t>(run.substr(3, run.size() - 4));
      expanded.insert(expanded.end(), times, run[0] - '0');
    }
  }
  RC_ASSERT(expanded == cpus);
}

}  // namespace
}  // namespace sluice::node
