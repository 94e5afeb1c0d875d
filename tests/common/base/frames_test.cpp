#include "common/base/frames.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/socket.h>

#include <array>

#include "common/base/file.h"

namespace sluice {
namespace {

std::array<Fd, 2> SocketPair() {
  std::array<int, 2> ends{};
  INVARIANT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

RC_GTEST_PROP(Frames, ArriveWholeAndInOrder, (std::vector<std::string> sent)) {
  sent.emplace_back(*rc::gen::inRange(0, 1 << 20), 'x');
  const auto [from, to] = SocketPair();
  FrameWriter writer;
  for (const std::string& message : sent) writer.Put(message);
  FrameReader reader;
  std::vector<std::string> received;
  while (received.size() < sent.size()) {
    RC_ASSERT(writer.Flush(from.get()));
    RC_ASSERT(reader.Fill(to.get()));
    while (const auto message = reader.Next()) received.emplace_back(*message);
  }
  RC_ASSERT(received == sent);
  RC_ASSERT(writer.backlog() == 0U);
}

TEST(Frames, ReadingOneLeavesTheNextInTheSocket) {
  const auto [from, to] = SocketPair();
  ASSERT_TRUE(WriteAll(from.get(), Framed("hello") + Framed("next")).ok());
  FrameReader first;
  EXPECT_TRUE(first.FillOne(to.get()) && first.FillOne(to.get()));
  EXPECT_EQ(first.Next(), "hello");
  FrameReader second;
  EXPECT_TRUE(second.Fill(to.get()));
  EXPECT_EQ(second.Next(), "next");
}

TEST(Frames, OneThatIsTooLongEndsTheStream) {
  const auto [from, to] = SocketPair();
  ASSERT_TRUE(WriteAll(from.get(), Framed("12345")).ok());
  FrameReader reader(4);
  EXPECT_FALSE(reader.Fill(to.get()));
  EXPECT_EQ(reader.Next(), std::nullopt);
}

}  // namespace
}  // namespace sluice
