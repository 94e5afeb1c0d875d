#include "ctld/filter/submit_filter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/common/scratch_folder.h"
#include "tests/ctld/test_controller.h"

namespace sluice::filter {
namespace {

using core::Proto;
using testing::HasSubstr;

// The job as the function with this body leaves it, and its messages; or its refusal.
std::string Filtered(const std::string& body, const std::string& spec = "") {
  const ScratchFolder folder;
  std::ofstream(folder / "job_submit.lua")
      << "\xEF\xBB\xBF"
      << "function slurm_job_submit(job, parts, uid)\r\n"
      << body << "\r\nend\r\nfunction slurm_job_modify() end\r\n";
  SubmitFilter filter(folder / "job_submit.lua");
  Surroundings around{.cluster = "test", .uid = 7};
  around.list_jobs = [] { return std::vector{Proto<v1::Job>("id: 5 spec { name: 'old' }")}; };
  Description job{Proto<v1::JobSpec>(spec)};
  std::vector<std::string> messages;
  const Status verdict = filter.Submit(around, job, messages);
  if (!verdict.ok()) return verdict.refusal().ToString();
  return fmt::format("{}{}", job.spec.ShortDebugString(), fmt::join(messages, "|"));
}

TEST(SubmitFilter, ShowsWhatIsNotSetAsSlurmDoes) {
  EXPECT_EQ(
      Filtered("slurm.log_user('%s %s %s %s %s', job.partition, job.min_nodes == slurm.NO_VAL,"
               " job.cpus_per_task, job.pn_min_memory == slurm.NO_VAL64, job.min_cpus)"),
      "nil true 65534 true 1");
}

TEST(SubmitFilter, ChangesOnlyWhatTheScriptSets) {
  const std::string spec = "name: \"a\" tasks: 4 sharing: SHARING_EXCLUSIVE memory_per_cpu: 100";
  EXPECT_EQ(Filtered("", spec), spec);
  EXPECT_EQ(
      Filtered("job.name = nil; job.num_tasks = job.num_tasks / 3; job.shared = slurm.NO_VAL16;"
               "job.min_mem_per_node = '50'; job.nice = slurm.NICE_OFFSET - 2",
               spec),
      "tasks: 1 memory_per_node: 50 nice: -2");
}

TEST(SubmitFilter, ReckonsExactlyWithMemoryPerCpu) {
  EXPECT_EQ(
      Filtered(
          "job.pn_min_memory = (job.pn_min_memory - slurm.MEM_PER_CPU + 1) | slurm.MEM_PER_CPU",
          "memory_per_cpu: 900"),
      "memory_per_cpu: 901");
  EXPECT_EQ(Filtered("job.pn_min_memory = slurm.NO_VAL64", "memory_per_cpu: 900"), "");
}

TEST(SubmitFilter, SeesTheClusterAndItsJobs) {
  EXPECT_EQ(Filtered("slurm.log_user('%s\\n%u\\n%s', slurm.CLUSTER_NAME, uid, slurm.jobs['5'].name)"
                     " slurm.log_user('%d', slurm.time_str2mins('1-0'))"),
            "test|7|old|1440");
}

TEST(SubmitFilter, RefusesRatherThanLetAJobSlipBy) {
  for (const char* body : {"error('x')", "os.exit(1)", "job.user_id = 0", "job.time_limit = -1",
                           "job.partition = '\\xff'", "this is not Lua"}) {
    EXPECT_THAT(Filtered(body), HasSubstr("job_submit.lua has failed")) << body;
  }
  EXPECT_EQ(Filtered("return slurm.ESLURM_OF_A_LATER_SLURM"), "Unspecified error");
  EXPECT_EQ(Filtered("return 77777"), "Unknown error 77777");
}

TEST(SubmitFilter, EndsAScriptThatNeverDoes) {
  EXPECT_THAT(Filtered("while true do pcall(function() while true do end end) end"),
              HasSubstr("has failed"));
}

}  // namespace
}  // namespace sluice::filter
