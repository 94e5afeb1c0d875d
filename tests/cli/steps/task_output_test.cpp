#include "cli/steps/task_output.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <array>
#include <future>

#include "common/base/strings.h"

namespace sluice::cli {
namespace {

class Piped {
 public:
  explicit Piped(size_t label_width) {
    std::array<int, 2> ends{};
    INVARIANT(pipe2(ends.data(), O_CLOEXEC) == 0);
    reader_.Reset(ends[0]);
    writer_.Reset(ends[1]);
    output_ =
        std::make_unique<TaskOutput>(TaskOutput::Options{ends[1], ends[1], ends[1], label_width});
  }

  TaskOutput* operator->() const { return output_.get(); }

  std::string Read() {
    auto text = std::async(std::launch::async, [this] { return *ReadAll(reader_.get()); });
    for (; !output_->IsWritten(); output_->bell().Reset()) AwaitReadable({output_->bell().fd()});
    writer_.Reset();
    return text.get();
  }

 private:
  Fd reader_;
  Fd writer_;
  std::unique_ptr<TaskOutput> output_;
};

TEST(TaskOutput, ALabelledLineNeverHasTwoTasksInIt) {
  Piped output(2);
  output->Write(1, false, "a\nb");
  output->Write(1, false, "c");
  output->Write(10, true, "d");
  output->EndTask(10);
  EXPECT_EQ(output.Read(), " 1: a\n 1: bc\n10: d\n");
}

TEST(TaskOutput, AReaderThatDoesNotReadTakesTheRoomAndLosesNothing) {
  Piped output(0);
  size_t written = 0;
  for (; output->HasRoom(); written += 4096) output->Write(0, false, std::string(4096, 'x'));
  EXPECT_LT(written, size_t{4} << 20);
  EXPECT_EQ(output.Read().size(), written);
  EXPECT_TRUE(output->HasRoom());
}

RC_GTEST_PROP(TaskOutput, BytesComeOutAsTheyWentIn, (const std::vector<std::string>& pieces)) {
  Piped output(0);
  for (const std::string& piece : pieces) output->Write(0, piece.size() % 2 == 0, piece);
  RC_ASSERT(output.Read() == Join(pieces, ""));
}

}  // namespace
}  // namespace sluice::cli
