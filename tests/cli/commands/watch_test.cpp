#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/client/events.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using testing::HasSubstr;

TEST(Unfinished, AnArrayIsDoneWhenEachTaskHasLeftItsNodes) {
  Unfinished left;
  const auto note = [&left](const std::string& status) {
    left.Note(FromText<v1::Job>("status { " + status + " }"));
    return left.empty();
  };
  EXPECT_FALSE(note("array { job_id: 7 task_ids: '0-2' }"));
  EXPECT_FALSE(note("array { job_id: 7 task_id: 0 } state: JOB_RUNNING"));
  EXPECT_FALSE(note("array { job_id: 7 task_ids: '1-2' } state: JOB_CANCELLED"));
  EXPECT_FALSE(note("array { job_id: 7 task_id: 0 } state: JOB_FAILED completing: true"));
  EXPECT_TRUE(note("array { job_id: 7 task_id: 0 } state: JOB_FAILED"));
}

TEST(Watch, AnEndInThePastDoesNotCountForAJobThatWasRequeuedSince) {
  FakeController controller;
  controller.Reply(v1::PingReply());
  controller.Reply<v1::JobEventPage>("cursor: 'a-5' events { job { id: 7 } }");
  controller.Reply<v1::JobEventPage>(
      "cursor: 'a-5' events { cursor: 'a-3' job { id: 7 status { state: JOB_FAILED } } }");
  controller.Reply<v1::JobEventPage>(
      "cursor: 'a-8' events { cursor: 'a-8' job { id: 7 status { state: JOB_COMPLETED } } }");
  const auto outcome = controller.Run("sluice", Watch, {"--cursor=a-2", "7"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("FAILED"), HasSubstr("COMPLETED")));
  EXPECT_EQ(controller.LastRequest<v1::WatchJobsRequest>().cursor(), "a-5");
}

}  // namespace
}  // namespace sluice::cli
