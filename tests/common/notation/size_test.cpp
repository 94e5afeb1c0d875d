#include "common/notation/size.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice {
namespace {

TEST(Memory, TakesUnitsInAnyCaseAndRoundsUp) {
  EXPECT_EQ(ParseMemory("100"), 100);
  EXPECT_EQ(ParseMemory("2g"), 2048);
  EXPECT_EQ(ParseMemory("3GB"), 3072);
  EXPECT_EQ(ParseMemory("1500K"), 2);
  EXPECT_EQ(ParseMemory("1T"), 1 << 20);
}

TEST(Memory, RefusesWhatIsNotAWholeAmount) {
  for (const char* text : {"", "G", "1.5G", "-1", "2X", "1 G", "9223372036854775807T"}) {
    EXPECT_EQ(ParseMemory(text), std::nullopt) << text;
  }
}

TEST(Memory, PrintsInTheLargestExactUnit) {
  EXPECT_EQ(FormatMemory(0), "0");
  EXPECT_EQ(FormatMemory(1536), "1536M");
  EXPECT_EQ(FormatMemory(2048), "2G");
}

RC_GTEST_PROP(Size, PrintedAmountsReadBack, (uint16_t number, uint8_t shift)) {
  const int64_t amount = int64_t{number} << (shift % 14);
  RC_ASSERT(ParseMemory(FormatMemory(amount)).value() == amount);
  RC_ASSERT(ParseCount(FormatCount(amount)).value() == amount);
}

}  // namespace
}  // namespace sluice
