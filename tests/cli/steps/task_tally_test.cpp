#include "cli/steps/task_tally.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

namespace sluice::cli {
namespace {

TEST(TaskTally, GroupsFailuresByNodeAndKeepsTheHighestStatus) {
  const StepLayout layout{.components = {{.job_id = 7}},
                          .parts = {{"n1", 0, {0, 1, 2}}, {"n2", 0, {3, 4}}},
                          .tasks = 5};
  TaskTally tally(layout);
  const auto record = [&tally](size_t part, uint32_t rank, int status) {
    node::FromNode::TaskExit exit;
    exit.set_rank(rank);
    exit.set_wait_status(status);
    return tally.Record(part, exit);
  };
  EXPECT_TRUE(record(1, 3, SIGTERM));
  EXPECT_TRUE(record(0, 1, W_EXITCODE(4, 0)));
  EXPECT_TRUE(record(0, 0, W_EXITCODE(4, 0)));
  EXPECT_FALSE(record(0, 2, 0));
  EXPECT_THAT(tally.TakeFailures(),
              testing::ElementsAre("error: n1: tasks 0-1: Exited with exit code 4",
                                   "error: n2: task 3: Terminated"));
  EXPECT_TRUE(tally.TakeFailures().empty());
  EXPECT_EQ(ShellStatus(tally.worst()), 143);
  EXPECT_TRUE(tally.any_running());
  tally.Lose(1);
  EXPECT_FALSE(tally.any_running());
}

}  // namespace
}  // namespace sluice::cli
