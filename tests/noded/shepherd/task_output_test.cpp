#include "noded/shepherd/task_output.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "noded/shepherd/plumbing.h"

namespace sluice::node {
namespace {

class OneStream {
 public:
  OneStream() {
    Plan::Owner owner;
    owner.set_uid(geteuid());
    Conduit pipe = *MakePipe(owner, false);
    task_ = std::move(pipe.theirs);
    output.Add(0, false, std::move(pipe.ours), true);
  }

  void Write(const std::string& data) {
    ASSERT_TRUE(WriteAll(task_.get(), data).ok());
    Poller poller;
    output.Watch(poller);
    poller.Wait(Span::zero());
  }

  std::vector<std::string> pieces;
  TaskOutput output{[this](const FromNode& message) { pieces.push_back(message.output().data()); }};

 private:
  Fd task_;
};

RC_GTEST_PROP(TaskOutput, KeepsEveryByteAndBreaksNoLine, ()) {
  const auto writes = *rc::gen::container<std::vector<std::string>>(
      rc::gen::container<std::string>(rc::gen::element('a', 'b', '\0', '\n')));
  OneStream stream;
  std::string written;
  for (const std::string& data : writes) {
    stream.Write(data);
    written += data;
  }
  for (const std::string& piece : stream.pieces) RC_ASSERT(piece.ends_with('\n'));
  stream.output.Drain(0);
  while (!stream.output.idle()) stream.output.Advance();

  std::string passed;
  for (const std::string& piece : stream.pieces) passed += piece;
  RC_ASSERT(passed == written);
}

TEST(TaskOutput, AnEndlessLineIsNotHeldBack) {
  OneStream stream;
  for (int i = 0; i < 17; ++i) stream.Write(std::string(4096, 'x'));
  EXPECT_EQ(stream.pieces.size(), 1);
}

TEST(TaskOutput, ReplaysOnlyTheLatestWholeLines) {
  OneStream stream;
  for (int i = 10'000; i < 12'000; ++i) stream.Write(fmt::format("{}\n", i));
  std::string replayed;
  stream.output.Replay([&](const FromNode& message) { replayed += message.output().data(); });

  EXPECT_LT(replayed.size(), 6 * 1000);
  EXPECT_EQ(replayed.size() % 6, 0);
  EXPECT_TRUE(replayed.ends_with("11998\n11999\n"));
}

}  // namespace
}  // namespace sluice::node
