#include "cli/client/client.h"

#include <gtest/gtest.h>

#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using End = FakeController::Answer::End;

std::string PageOf(int count) {
  v1::JobPage page;
  for (int i = 0; i < count; ++i) page.add_jobs()->mutable_spec()->set_name(std::string(100, 'x'));
  return page.SerializeAsString();
}

TEST(Client, CarriesMessagesLargerThanAWindow) {
  FakeController controller;
  controller.Expect({{PageOf(2000), PageOf(0), PageOf(3)}});
  v1::ListJobsRequest request;
  request.mutable_filter()->add_names(std::string(300'000, 'n'));

  const auto list = controller.NewClient().ListJobs(request);

  ASSERT_TRUE(list.ok());
  EXPECT_EQ(list->jobs.size(), 2003U);
  EXPECT_EQ(controller.calls().at(0).method, "/sluice.v1.Jobs/List");
  EXPECT_EQ(controller.calls().at(0).message, request.SerializeAsString());
}

TEST(Client, ReturnsTheControllersRefusal) {
  FakeController controller;
  controller.Expect({.refusal = Refusal(Error::kInvalidQos).Hint("use normal")});
  const auto reply = controller.NewClient().Call(kSubmit, {});
  EXPECT_EQ(reply.refusal().ToString(), "Invalid qos specification; use normal");
}

TEST(Client, RepeatsASubmissionWithTheSameBytesAndANewCredential) {
  FakeController controller;
  v1::SubmitReply accepted;
  accepted.set_job_id(7);
  controller.Expect({.end = End::kHangUp});
  controller.Reply(accepted);
  v1::SubmitRequest request;
  request.set_request_id("once");

  EXPECT_EQ(controller.NewClient().Call(kSubmit, request)->job_id(), 7U);

  const auto calls = controller.calls();
  ASSERT_EQ(calls.size(), 2U);
  EXPECT_EQ(calls[0].message, calls[1].message);
  EXPECT_NE(calls[0].credential, calls[1].credential);
}

TEST(Client, NeverRepeatsASignal) {
  FakeController controller;
  const auto reply = controller.NewClient().Call(kSignal, {});
  EXPECT_EQ(reply.refusal().error(), Error::kUnreachable);
  EXPECT_EQ(controller.calls().size(), 1U);
}

TEST(Client, AListingThatBreaksOffStartsOver) {
  FakeController controller;
  controller.Expect({.messages = {PageOf(5)}, .end = End::kHangUp});
  controller.Expect({{PageOf(2)}});
  EXPECT_EQ(controller.NewClient().ListJobs({})->jobs.size(), 2U);
}

TEST(Client, AStreamThatBreaksOffIsAnError) {
  FakeController controller;
  controller.Expect({.messages = {PageOf(5)}, .end = End::kHangUp});
  int pages = 0;
  EXPECT_FALSE(controller.NewClient().Stream(kHistory, {}, [&](const auto&) { ++pages; }).ok());
  EXPECT_EQ(pages, 1);
}

TEST(Client, GivesUpOnASilentController) {
  FakeController controller;
  controller.Expect({.end = End::kSilence});
  EXPECT_EQ(controller.NewClient().ListJobs({}).refusal().error(), Error::kTimedOut);
}

TEST(Client, RefusesAReplyThatItCannotRead) {
  FakeController controller;
  controller.Expect({{"\xff\xff\xff"}});
  EXPECT_FALSE(controller.NewClient().ListJobs({}).ok());
}

}  // namespace
}  // namespace sluice::cli
