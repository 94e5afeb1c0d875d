#include "cli/options/host_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sluice::cli {
namespace {

TEST(HostFile, ReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"n1\nn[2-3]\n", "\uFEFFn1\r\n\r\nn2 # spare\r\nn3", "n1#a\rn2,\tn3\r"}) {
    EXPECT_THAT(*HostsInText(text), testing::ElementsAre("n1", "n2", "n3")) << text;
  }
}

TEST(HostFile, InUtf16IsRefused) {
  EXPECT_FALSE(HostsInText(std::string_view("\xFF\xFEn\0001\0", 6)).ok());
}

TEST(HostFile, AStarRepeatsAName) {
  EXPECT_EQ(*HostsInText("n2 n3*2\r\nn1"), (std::vector<std::string>{"n2", "n3", "n3", "n1"}));
  for (const char* bad : {"n1*", "n1*0", "*2", "n1*x"}) EXPECT_FALSE(HostsInText(bad).ok()) << bad;
}

}  // namespace
}  // namespace sluice::cli
