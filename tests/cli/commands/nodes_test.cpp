#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/format/explanation.h"
#include "cli/format/node_state.h"
#include "cli/format/process_list.h"
#include "tests/cli/fake_controller.h"

namespace sluice::cli {
namespace {

using ::testing::HasSubstr;

TEST(Reboot, ItsWordsComeInAnyOrderAndCase) {
  FakeController controller;
  controller.Reply(v1::Empty());
  const auto words = WordsOf("reboot Reason=a=b n[1-2] asap NextState=down");
  EXPECT_EQ(controller.Run("scontrol", Scontrol, words).status, 0);
  const auto request = controller.LastRequest<v1::RebootRequest>();
  EXPECT_EQ(request.nodes(), "n[1-2]");
  EXPECT_EQ(request.reason(), "a=b");
  EXPECT_EQ(request.next_state(), v1::RebootRequest::NEXT_DOWN);
  EXPECT_TRUE(request.asap());
}

TEST(Reboot, BadWordsRebootNothing) {
  FakeController controller;
  for (const char* line : {"reboot", "reboot ASAP", "reboot nextstate=up n1", "reboot n1 n2",
                           "reboot colour=red n1", "cancel_reboot"}) {
    EXPECT_EQ(controller.Run("scontrol", Scontrol, WordsOf(line)).status, 1) << line;
  }
  EXPECT_TRUE(controller.calls().empty());
}

TEST(Reboot, ShowsInTheNodesState) {
  const auto waiting = FromText<v1::Node>("state: ALLOCATED drain: true reboot_requested: true");
  EXPECT_EQ(CompactState(waiting), "drng@");
  EXPECT_EQ(CompleteState(waiting), "ALLOCATED+DRAIN+REBOOT_REQUESTED");
  EXPECT_EQ(LongState(FromText<v1::Node>("state: DOWN drain: true reboot_issued: true")),
            "reboot^");
  EXPECT_TRUE((*ParseStateFilter("reboot_requested"))(waiting));
}

TEST(Why, NamesThePhaseThatACompletingJobAwaits) {
  const auto explanation = FromText<v1::Explanation>(
      R"(job { id: 7 status { state: JOB_COMPLETED completing: true } }
         awaited { nodes: "n2" phase: "the Epilog runs" })");
  EXPECT_THAT(ExplanationText(explanation, {}, Display()),
              HasSubstr("It waits for n2, where the Epilog runs.\n"));
  EXPECT_THAT(ExplanationJson(explanation),
              HasSubstr(R"("awaited":[{"nodes":"n2","phase":"the Epilog runs"}])"));
}

TEST(ProcessList, MarksAnotherNodesJobAndCannotSteerATerminal) {
  node::HostProcess process;
  process.set_pid(42);
  process.set_user("bob");
  process.set_command("a\x1b[2J\xff");
  process.set_owner(node::HostProcess::JOB);
  process.set_job_id(7);
  process.set_step("0");
  process.set_node("n2");
  process.set_cpu_microseconds(5'000'000);
  const std::string table = ProcessTable({&process, 1}, "n1", 10, false);
  EXPECT_THAT(table,
              ::testing::ContainsRegex(R"(42 bob +job +7\.0@n2 +50\.0 +0:05 +0\.0M a\?\[2J)"));
  EXPECT_THAT(ProcessJson({&process, 1}, "n1", 10),
              HasSubstr(R"("command":"a\u001b[2J\ufffd","owner":"job","job":7,)"));
}

}  // namespace
}  // namespace sluice::cli
