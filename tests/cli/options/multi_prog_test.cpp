#include "cli/options/multi_prog.h"

#include <gtest/gtest.h>

namespace sluice::cli {
namespace {

TEST(MultiProg, AFileFromAnotherSystemReadsLikeACleanOne) {
  std::vector<CommandLine> commands;
  ASSERT_TRUE(ParseMultiProg("\uFEFF# ranks\r\n2,0\techo %t/%o \\\r\n '%t' \"a b\"\r\n* true", "f",
                             std::nullopt, commands)
                  .ok());
  EXPECT_EQ(commands, (std::vector<CommandLine>{
                          {"echo", "0/1", "%t", "a b"}, {"true"}, {"echo", "2/0", "%t", "a b"}}));
}

TEST(MultiProg, EveryRankNeedsOneWholeCommand) {
  for (const char* bad : {"", "0 a", "0-1 a\n1 b", "0-2 a", "0-1", "0-1 'a", "1-0 a", "x a"}) {
    std::vector<CommandLine> commands;
    EXPECT_FALSE(ParseMultiProg(bad, "f", 2, commands).ok()) << bad;
  }
}

}  // namespace
}  // namespace sluice::cli
