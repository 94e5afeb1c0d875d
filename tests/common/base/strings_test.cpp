#include "common/base/strings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice {
namespace {

using testing::ElementsAre;

TEST(Strings, ListsAreReadAsPeopleWriteThem) {
  EXPECT_THAT(SplitList(" a, b ,,c,"), ElementsAre("a", "b", "c"));
  EXPECT_TRUE(ListContains("gpu, batch", "batch"));
  EXPECT_FALSE(ListContains("gpu,batch", "bat"));
}

TEST(Strings, NumbersMustBeWholeAndFit) {
  EXPECT_EQ(ParseNumber<uint8_t>("255"), 255);
  for (const char* text : {"256", "", "1 ", "-1", "0x1"}) EXPECT_FALSE(ParseNumber<uint8_t>(text));
}

RC_GTEST_PROP(Strings, JoinUndoesSplit, (const std::string& text)) {
  RC_ASSERT(Join(Split(text, 'a'), "a") == text);
}

}  // namespace
}  // namespace sluice
