#include "common/notation/time.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice {
namespace {

std::string Read(std::string_view text, Tense tense = Tense::kFuture) {
  const Time now = *ParseTime("2030-06-15T13:30:00", Time{});
  const auto time = ParseTime(text, now, tense);
  return time.ok() ? FormatTime(*time) : time.refusal().message();
}

TEST(Length, EverySpellingRoundsUpToMinutes) {
  const std::pair<const char*, uint32_t> cases[] = {{"5", 5},
                                                    {"2:30", 3},
                                                    {"0:7200", 120},
                                                    {"1:02:03", 63},
                                                    {"1-0", 1440},
                                                    {"1-2:30", 1590},
                                                    {"3-04:05:06", 4566},
                                                    {"0", 0},
                                                    {"infinite", kUnlimited},
                                                    {"-1", kUnlimited}};
  for (const auto& [text, minutes] : cases) EXPECT_EQ(ParseMinutes(text), minutes) << text;
}

TEST(Length, RefusesOtherSpellings) {
  for (const char* text : {"", "1h", "1:2:3:4", "1-2-3", "1:", "-5", "1.5", "4000000000-0"}) {
    EXPECT_FALSE(ParseMinutes(text)) << text;
  }
}

TEST(Moment, TimeOfDayIsTheNextOne) {
  EXPECT_EQ(Read("teatime"), "2030-06-15T16:00:00");
  EXPECT_EQ(Read("noon"), "2030-06-16T12:00:00");
  EXPECT_EQ(Read("1:05 PM"), "2030-06-16T13:05:00");
  EXPECT_EQ(Read("12:10am"), "2030-06-16T00:10:00");
  EXPECT_EQ(Read("08:00", Tense::kPast), "2030-06-15T08:00:00");
}

TEST(Moment, DateWithoutAYearDependsOnTheTense) {
  EXPECT_EQ(Read("03/01"), "2031-03-01T00:00:00");
  EXPECT_EQ(Read("0301", Tense::kPast), "2030-03-01T00:00:00");
  EXPECT_EQ(Read("12.24-18:00", Tense::kPast), "2029-12-24T18:00:00");
  EXPECT_EQ(Read("020320"), "2020-02-03T00:00:00");
  EXPECT_EQ(Read("tomorrow 06:00"), "2030-06-16T06:00:00");
}

TEST(Moment, CountsFromNow) {
  EXPECT_EQ(Read("now+90"), "2030-06-15T13:31:30");
  EXPECT_EQ(Read("NOW+1hour"), "2030-06-15T14:30:00");
  EXPECT_EQ(Read("now-2weeks"), "2030-06-01T13:30:00");
}

TEST(Moment, RefusalPointsAtTheMistake) {
  EXPECT_EQ(Read("someday"), "Invalid time specification (pos=0): someday");
  EXPECT_EQ(Read("2020-13-45"), "Invalid time specification (pos=5): 2020-13-45");
  EXPECT_EQ(Read("now+2fortnights"), "Invalid time specification (pos=5): now+2fortnights");
  EXPECT_EQ(Read(""), "Invalid time specification (pos=0): ");
}

RC_GTEST_PROP(Length, PrintedLengthsReadBack, (uint32_t seconds)) {
  RC_ASSERT(ParseDuration(FormatDuration(Duration{seconds}))->count() == seconds);
}

RC_GTEST_PROP(Moment, PrintedMomentsReadBack, (uint32_t seconds)) {
  const std::string text = FormatTime(FromUnix(seconds));
  RC_ASSERT(Read(text) == text);
}

RC_GTEST_PROP(Moment, AnyTextGivesAMomentOrARefusal, ()) {
  const auto text =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string("0129:-/.Tnow+ p")));
  const std::string answer = Read(text);
  RC_ASSERT(answer.starts_with("Invalid") || Read(answer) == answer);
}

}  // namespace
}  // namespace sluice
