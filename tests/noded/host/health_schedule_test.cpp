#include "noded/host/health_schedule.h"

#include <gtest/gtest.h>

namespace sluice::node {
namespace {

using std::chrono::seconds;

Result<HealthSchedule> Schedule(int interval, std::string_view states,
                                std::string_view node = "a") {
  Settings settings;
  settings.health_check_program = "/check";
  settings.health_check_interval = seconds{interval};
  settings.health_check_node_state = Parameters(states);
  return HealthSchedule::From(settings, node);
}

TEST(HealthSchedule, NodesRunTogetherUnlessTheyCycle) {
  const Time now = FromUnix(6010);
  EXPECT_EQ(Schedule(60, "")->Wait(now), seconds{50});
  EXPECT_EQ(Schedule(60, "", "b")->Wait(now), seconds{50});
  const auto cycling = Schedule(60, "CYCLE")->Wait(now).value();
  EXPECT_NE(cycling, Schedule(60, "CYCLE", "b")->Wait(now));
  EXPECT_EQ(Schedule(60, "CYCLE")->Wait(now + cycling), seconds{60});
}

TEST(HealthSchedule, WithoutAnIntervalItRunsOnlyIfAskedToAtTheStart) {
  EXPECT_FALSE(Schedule(0, "")->RunsAtStart());
  EXPECT_TRUE(Schedule(0, "START_ONLY")->RunsAtStart());
  EXPECT_FALSE(Schedule(60, "START_ONLY")->Wait({}));
}

TEST(HealthSchedule, StatesChooseWhenItRuns) {
  EXPECT_TRUE(Schedule(60, "CYCLE")->RunsWhen(Occupancy::kAllocated));
  EXPECT_TRUE(Schedule(60, "idle,Mixed")->RunsWhen(Occupancy::kMixed));
  EXPECT_FALSE(Schedule(60, "idle,Mixed")->RunsWhen(Occupancy::kAllocated));
  EXPECT_FALSE(Schedule(60, "IDEL").ok());
}

}  // namespace
}  // namespace sluice::node
