#include "cli/format/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace sluice::cli {
namespace {

std::string Cell(std::string_view text, CellShape shape) {
  std::string line;
  AppendCell(line, text, shape);
  return line;
}

TEST(Cell, IsPaddedAndCutByColumns) {
  EXPECT_EQ(Cell("abcdef", {.width = 4}), "abcd");
  EXPECT_EQ(Cell("abcdef", {.width = 4, .mark_cut = true}), "abc+");
  EXPECT_EQ(Cell("größe", {.width = 6, .right = true}), " größe");
  EXPECT_EQ(Cell("模型训练", {.width = 5}), "模型 ");
}

TEST(Cell, CannotSteerATerminal) { EXPECT_EQ(Printable("a\x1b[2Jb\nc\xc2\x9b\x9b"), "a?[2Jb c??"); }

RC_GTEST_PROP(Cell, HasNoControlCharacterWhateverTheBytes,
              (const std::string& text, uint8_t width)) {
  RC_ASSERT(std::ranges::none_of(Cell(text, {.width = width, .mark_cut = true}),
                                 [](unsigned char c) { return c < ' ' || c == 0x7F; }));
}

TEST(Amount, UsesTheLargestUnitThatLosesNothing) {
  EXPECT_EQ(ShowAmount(1500, Unit::kMebi), "1500M");
  EXPECT_EQ(ShowAmount(1536, Unit::kMebi), "1.50G");
  EXPECT_EQ(ShowAmount(2048, Unit::kMebi, {.convert = false}), "2048M");
  EXPECT_EQ(ShowAmount(1000, Unit::kMebi, {.fixed = Unit::kGibi}), "0.98G");
}

TEST(ShortDuration, HasHoursAndDaysOnlyWhenNeeded) {
  EXPECT_EQ(ShortDuration(5), "0:05");
  EXPECT_EQ(ShortDuration(3723), "1:02:03");
  EXPECT_EQ(ShortDuration(90'000), "1-01:00:00");
}

}  // namespace
}  // namespace sluice::cli
