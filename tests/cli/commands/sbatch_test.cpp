#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdlib>

#include "common/base/strings.h"
#include "sluice/v1/event_service.pb.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class SbatchTest : public testing::Test {
 protected:
  SbatchTest() {
    v1::SubmitReply reply;
    reply.set_job_id(7);
    reply.add_hints("only for a terminal");
    controller_.Reply(reply);
  }
  ~SbatchTest() override {
    for (const char* name : variables_) unsetenv(name);
  }

  void SetVariable(const char* name, const char* value) {
    setenv(variables_.emplace_back(name), value, 1);
  }

  FakeController::Outcome Submit(std::vector<std::string> words, const std::string& body = "") {
    const Fd file(memfd_create("script", 0));
    EXPECT_TRUE(WriteAll(file.get(), "#!/bin/sh\n" + body).ok());
    words.push_back(fmt::format("/proc/self/fd/{}", file.get()));
    return controller_.Run("sbatch", Sbatch, words);
  }

  v1::JobSpec Spec() { return controller_.LastRequest<v1::SubmitRequest>().spec(); }

  std::vector<std::string> Environment() {
    const std::string block = controller_.LastRequest<v1::SubmitRequest>().script().environment();
    const std::vector<std::string_view> entries = Split(block, '\0');
    return {entries.begin(), entries.end()};
  }

  FakeController controller_;
  std::vector<const char*> variables_;
};

TEST_F(SbatchTest, CommandLineBeatsVariablesWhichBeatDirectives) {
  SetVariable("SBATCH_JOB_NAME", "variable");
  SetVariable("SBATCH_TIMELIMIT", "20");
  const auto outcome = Submit({"-J", "line"}, "#SBATCH -J script -t 10 --part=gpu\n");
  EXPECT_EQ(outcome.out, "Submitted batch job 7\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(Spec().name(), "line");
  EXPECT_EQ(Spec().time_limit(), 20U);
  EXPECT_EQ(Spec().partition(), "gpu");
}

TEST_F(SbatchTest, GpusBecomeTrackableResources) {
  Submit({"--gres=scratch:2K", "--gpus-per-node=a100:2", "--tres-per-task=cpu=3,gres/fpga=1"});
  EXPECT_EQ(Spec().tres_per_node(), "gres/gpu:a100:2,gres/scratch:2K");
  EXPECT_EQ(Spec().tres_per_task(), "gres/fpga=1");
  EXPECT_EQ(Spec().cpus_per_task(), 3U);
  EXPECT_THAT(Environment(), Contains("SLURM_GPUS_PER_NODE=a100:2"));
}

TEST_F(SbatchTest, AnExportListStartsFromALogin) {
  SetVariable("KEPT", "1");
  SetVariable("DROPPED", "2");
  SetVariable("SLURM_OWN", "3");
  Submit({"--export=KEPT,NEW='a,b'"});
  EXPECT_THAT(Environment(), testing::IsSupersetOf({"KEPT=1", "NEW='a,b'", "SLURM_OWN=3"}));
  EXPECT_THAT(Environment(), Not(Contains("DROPPED=2")));
  EXPECT_TRUE(Spec().login_environment());
}

TEST_F(SbatchTest, AParentJobsExportChoiceIsNotPassedOn) {
  SetVariable("SLURM_JOB_ID", "3");
  SetVariable("SLURM_EXPORT_ENV", "NONE");
  Submit({});
  EXPECT_THAT(Environment(), Not(Contains("SLURM_EXPORT_ENV=NONE")));
}

TEST_F(SbatchTest, MistakesSubmitNothing) {
  EXPECT_EQ(Submit({"--mem=1.5G"}).status, 255);
  EXPECT_THAT(Submit({"--mem=1G"}, "#SBATCH --mem-per-cpu=1\n").err, HasSubstr("exclusive"));
  EXPECT_THAT(Submit({}, "#SBATCH -J my job\n").err,
              HasSubstr("script: job\nsbatch: hint: line 2"));
  EXPECT_EQ(Submit({"--reboot"}).err, "sbatch: error: --reboot is not supported by Sluice\n");
  EXPECT_THAT(Submit({"-M", "elsewhere"}).err, HasSubstr("No cluster 'elsewhere'"));
  EXPECT_THAT(Submit({"--gres=\xff"}).err, HasSubstr("Invalid"));
  EXPECT_TRUE(controller_.calls().empty());
}

TEST_F(SbatchTest, WhatSluiceLacksIsRefusedByName) {
  EXPECT_THAT(Submit({"-N", "2,4"}).err,
              HasSubstr("--nodes with a list of sizes is not supported"));
  EXPECT_THAT(Submit({"--requeue=expedite"}).err, HasSubstr("--requeue=expedite is not supported"));
  SetVariable("SBATCH_NETWORK", "x");
  EXPECT_THAT(Submit({}).err, HasSubstr("--network is not supported"));
  EXPECT_TRUE(controller_.calls().empty());
}

TEST_F(SbatchTest, AnEmptyNodeFileIsAMistake) {
  EXPECT_THAT(Submit({"-F", "/dev/null"}).err, HasSubstr("/dev/null names no node"));
}

TEST_F(SbatchTest, VariablesSetTheUmaskAndTheWaitForSwitches) {
  SetVariable("SLURM_UMASK", "027");
  SetVariable("SBATCH_WAIT4SWITCH", "3:00");
  Submit({"--switches=1"});
  EXPECT_EQ(Spec().umask(), 027U);
  EXPECT_EQ(Spec().switch_wait_seconds(), 180U);
}

TEST_F(SbatchTest, ACallerMayChooseTheStatusOfARefusal) {
  SetVariable("SLURM_EXIT_ERROR", "9");
  EXPECT_EQ(Submit({}).status, 0);
  controller_.Expect({.refusal = Refusal(Error::kInvalidPartition)});
  EXPECT_EQ(Submit({}).status, 9);
  EXPECT_EQ(Submit({"--mem=x"}).status, 255);
}

TEST_F(SbatchTest, WaitOutlastsARestartAndReturnsTheJobsStatus) {
  controller_.Expect({.end = FakeController::Answer::End::kHangUp});
  controller_.Reply<v1::JobEventPage>("cursor: 'a-4' events { job { id: 7 } }");
  controller_.Reply<v1::JobEventPage>(
      "cursor: 'a-9' events { outcome { state: JOB_FAILED exit { code: 42 } } }");
  const auto outcome = Submit({"--wait", "--parsable"});
  EXPECT_EQ(outcome.out, "7\n");
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(controller_.LastRequest<v1::WatchJobsRequest>().cursor(), "a-4");
}

TEST_F(SbatchTest, TheScriptIsToldThePartsOfAMemoryBinding) {
  EXPECT_EQ(Submit({"--mem-bind=nearby"}).status, 255);
  Submit({"--mem-bind=prefer,local", "--mem-bind=v,map_mem:0,1"});
  EXPECT_THAT(Environment(),
              testing::IsSupersetOf({"SBATCH_MEM_BIND_TYPE=map_mem", "SBATCH_MEM_BIND_LIST=0,1",
                                     "SBATCH_MEM_BIND_VERBOSE=verbose"}));
  EXPECT_THAT(Environment(), Not(Contains("SBATCH_MEM_BIND_PREFER=prefer")));
}

TEST_F(SbatchTest, AJobDoesNotPassOnItsBindingOrItsGpus) {
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"}) {
    SetVariable(name, "1");
  }
  SetVariable("SLURM_HINT", "nomultithread");
  SetVariable("SBATCH_MEM_BIND", "local");
  SetVariable("SBATCH_MEM_BIND_VERBOSE", "quiet");
  Submit({});
  EXPECT_FALSE(Spec().has_threads_per_core());
  for (const char* part : {"CUDA_VISIBLE_DEVICES=", "MEM_BIND=", "SLURM_HINT="}) {
    EXPECT_THAT(Environment(), Not(Contains(HasSubstr(part))));
  }
}

TEST_F(SbatchTest, ComponentsShareAllButTheirResources) {
  ASSERT_EQ(Submit(WordsOf("-A lab : -c3"),
                   "#SBATCH -J pair -n2 --mem=1G\n#SBATCH hetjob\n"
                   "#SBATCH -N4\n")
                .status,
            0);
  const auto request = controller_.LastRequest<v1::SubmitRequest>();
  EXPECT_EQ(request.spec().tasks(), 2);
  EXPECT_FALSE(request.spec().has_cpus_per_task());
  ASSERT_EQ(request.more_components_size(), 1);
  const v1::JobSpec& second = request.more_components(0);
  EXPECT_EQ(second.name(), "pair");
  EXPECT_EQ(second.account(), "lab");
  EXPECT_EQ(second.min_nodes(), 4);
  EXPECT_EQ(second.cpus_per_task(), 3);
  EXPECT_FALSE(second.has_tasks() || second.has_memory_per_node());
}

}  // namespace
}  // namespace sluice::cli
