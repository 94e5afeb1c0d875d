#include "common/job/job_state.h"

#include <gtest/gtest.h>

#include "common/base/strings.h"

namespace sluice {
namespace {

TEST(JobState, BothSpellingsOfEveryStateReadBack) {
  for (int number = v1::JobState_MIN; number <= v1::JobState_MAX; ++number) {
    const auto state = static_cast<v1::JobState>(number);
    EXPECT_EQ(ParseJobState(StateName(state)), state);
    EXPECT_EQ(ParseJobState(ToLower(StateCode(state))), state);
  }
  EXPECT_FALSE(ParseJobState("sleepy"));
}

}  // namespace
}  // namespace sluice
