#include "cli/options/selection.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sluice::cli {
namespace {

TEST(JobName, MayNameAComponent) {
  EXPECT_EQ(ShowJobRef(ParseJobName("7+1.0")->ref), "7+1");
  EXPECT_FALSE(ParseJobName("7+"));
  EXPECT_FALSE(ParseJobName("7_1+1"));
}

TEST(JobName, MayNameTasksAndAStep) {
  EXPECT_EQ(ShowJobRef(ParseJobName("7_[5,1-3%2]")->ref), "7_[1-3,5]");
  EXPECT_EQ(ShowJobRef(ParseJobName("7_*")->ref), "7");
  EXPECT_EQ(ShowJobRef(ParseJobName("7_3.batch")->ref), "7_3");
  EXPECT_EQ(ParseJobName("7_3.batch")->step, "batch");
}

TEST(JobName, NeverWidensToTheWholeArray) {
  for (const char* text : {"", "0", "x", "7_", "7_[]", "7_x", "7_[3-1]", "7.", "7.x", "-7"}) {
    EXPECT_FALSE(ParseJobName(text)) << text;
  }
}

TEST(JobList, KeepsBracketsTogether) {
  EXPECT_THAT(SplitJobList("1,2_[1,3] 4,,"), testing::ElementsAre("1", "2_[1,3]", "4"));
}

}  // namespace
}  // namespace sluice::cli
