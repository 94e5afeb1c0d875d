#include "common/job/file_pattern.h"

#include <gtest/gtest.h>

namespace sluice {
namespace {

v1::Job SampleJob() {
  v1::Job job;
  job.set_id(42);
  job.mutable_spec()->set_name("50%j");
  job.mutable_spec()->set_user("alice");
  job.mutable_spec()->set_work_dir("/w");
  job.mutable_status()->set_batch_host("n2.example.org");
  return job;
}

TEST(FilePattern, FillsInEachLetterOnce) {
  EXPECT_EQ(ExpandFilePattern("%x-%j-%u-%N.%s.%t", SampleJob()), "/w/50%j-42-alice-n2.batch.0");
  EXPECT_EQ(ExpandFilePattern("/tmp/%A_%a", SampleJob()), "/tmp/42_4294967294");
}

TEST(FilePattern, PadsNumbersToTenDigitsAtMost) {
  EXPECT_EQ(ExpandFilePattern("%4j_%20j_%8u", SampleJob()), "/w/0042_0000000042_alice");
}

TEST(FilePattern, LeavesOtherTextAlone) {
  EXPECT_EQ(ExpandFilePattern("100%%j-%q-%3", SampleJob()), "/w/100%j-%q-%3");
  EXPECT_EQ(ExpandFilePattern("raw\\-%j", SampleJob()), "/w/raw-%j");
}

TEST(FilePattern, ArrayTasksHaveTheirOwnDefault) {
  v1::Job job = SampleJob();
  EXPECT_EQ(StderrPattern(job), "slurm-%j.out");
  job.mutable_status()->mutable_array()->set_job_id(40);
  job.mutable_status()->mutable_array()->set_task_id(13);
  EXPECT_EQ(ExpandFilePattern(StdoutPattern(job), job), "/w/slurm-40_13.out");
}

TEST(FilePattern, AStepLeavesOnlyWhatVariesToTheNodes) {
  v1::Job job;
  job.set_id(7);
  job.mutable_spec()->set_name("50%t");
  const StepFile joint = ExpandForStep("%J-%3s-%x", job, "2", "/work");
  EXPECT_FALSE(joint.per_task);
  EXPECT_EQ(joint.path, "/work/7.2-002-50%t");

  const StepFile each = ExpandForStep("%x/%N-%n-%3t-%%t", job, "2", "/100%n");
  EXPECT_TRUE(each.per_task);
  EXPECT_EQ(ExpandForTask(each.path, "n1.example", 4, 9), "/100%n/50%t/n1-4-009-%t");
}

}  // namespace
}  // namespace sluice
