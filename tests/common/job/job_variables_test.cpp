#include "common/job/job_variables.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sluice {
namespace {

using namespace std::string_view_literals;

TEST(Variables, ANewJobInheritsNothingThatDescribesItsParent) {
  Variables out;
  out.Set("A", 1);
  out.Unset("B");
  out.Inherit("A=2\0B=2\0C=2\0SLURM_JOB_ID=3\0SLURM_NNODES_HET_GROUP_1=4\0SLURM_NTASKS=5\0"sv,
              true);
  EXPECT_THAT(out.Entries(), testing::ElementsAre("A=1", "C=2"));
}

TEST(Variables, LaunchersGetTheirArgumentOnceAndOnlyForSrun) {
  Variables out;
  out.Set("OMPI_MCA_plm_slurm_args", "-v");
  out.Set("HYDRA_LAUNCHER", "ssh");
  AddLauncherArguments(out);
  AddLauncherArguments(out);
  EXPECT_EQ(out.Get("OMPI_MCA_plm_slurm_args"), "-v --external-launcher");
  EXPECT_EQ(out.Get("PRTE_MCA_plm_slurm_args"), "--external-launcher");
  EXPECT_EQ(out.Get("HYDRA_LAUNCHER_EXTRA_ARGS"), "");
}

}  // namespace
}  // namespace sluice
