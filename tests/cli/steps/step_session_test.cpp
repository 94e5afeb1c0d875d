#include "cli/steps/step_session.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "cli/steps/task_tally.h"

namespace sluice::cli {
namespace {

// The test plays a step's nodes, each with one task, behind one loopback port.
class StepSessionTest : public testing::Test {
 protected:
  void Start(uint32_t nodes) {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    INVARIANT(bind(listener_.get(), generic, size) == 0 &&
              listen(listener_.get(), SOMAXCONN) == 0 &&
              getsockname(listener_.get(), generic, &size) == 0);
    layout_ = {.components = {{.job_id = 7}}, .tasks = nodes};
    for (uint32_t rank = 0; rank < nodes; ++rank) {
      layout_.parts.push_back({fmt::format("n{}", rank), 0, {rank}});
      v1::Access::Door& door = *access_.add_doors();
      door.set_node(layout_.parts.back().node);
      door.set_address("127.0.0.1");
      door.set_port(ntohs(address.sin_port));
    }
    nodes_.resize(nodes);
    end_ = std::async(std::launch::async, [this] {
      SignalQueue signals({});
      Client client(Settings{}, [](auto&&...) { return Result<std::string>("signed"); });
      const auto purpose = [](size_t part, node::Visit& visit) {
        visit.mutable_launch()->set_first_part(part);
      };
      return RunSession({&access_, 1}, layout_, purpose,
                        {.input = -1, .output = output_.get(), .quiet = true}, signals, client);
    });
  }

  template <typename Message>
  static Message Read(const Fd& socket) {
    FrameReader reader;
    while (true) {
      AwaitReadable({socket.get()});
      INVARIANT(reader.FillOne(socket.get()));
      Message message;
      if (const auto bytes = reader.Next(); bytes && message.ParseFromString(std::string(*bytes))) {
        return message;
      }
    }
  }

  Fd Accept() { return Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)); }

  void AcceptAll() {
    node::FromNode started;
    started.set_started(true);
    for (size_t count = 0; count < nodes_.size(); ++count) {
      Fd socket = Accept();
      node::Visit visit;
      visit.ParseFromString(Read<node::Hello>(socket).visit());
      nodes_.at(visit.launch().first_part()) = std::move(socket);
      Send(visit.launch().first_part(), started);
    }
  }

  void Send(size_t part, const node::FromNode& message) {
    EXPECT_TRUE(WriteAll(nodes_[part].get(), Framed(message.SerializeAsString())).ok());
  }

  void Finish(uint32_t part, int wait_status) {
    node::FromNode message;
    message.mutable_exit()->set_rank(part);
    message.mutable_exit()->set_wait_status(wait_status);
    Send(part, message);
    message.set_done(true);
    Send(part, message);
  }

  Fd listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  Fd output_{memfd_create("output", MFD_CLOEXEC)};
  v1::Access access_;
  StepLayout layout_;
  std::future<StepEnd> end_;
  std::vector<Fd> nodes_;
};

TEST_F(StepSessionTest, ANodeThatHangsUpBeforeItAnswersIsDialledAgain) {
  Start(1);
  Read<node::Hello>(Accept());
  AcceptAll();
  Finish(0, 0);
  EXPECT_EQ(ShellStatus(end_.get().exit), 0);
}

TEST_F(StepSessionTest, RelaysReachTheOtherPartsAndAnAbortGivesTheStatus) {
  Start(3);
  AcceptAll();
  node::FromNode message;
  message.mutable_relay()->set_payload("all");
  Send(0, message);
  message.mutable_relay()->set_payload("one");
  message.mutable_relay()->set_to_part(2);
  Send(0, message);
  message.set_abort(9);
  Send(0, message);
  for (const size_t part : {1, 2})
    EXPECT_EQ(Read<node::ToNode>(nodes_[part]).relay().payload(), "all");
  EXPECT_EQ(Read<node::ToNode>(nodes_[2]).relay().payload(), "one");
  for (uint32_t part = 0; part < 3; ++part) {
    EXPECT_EQ(Read<node::ToNode>(nodes_[part]).terminate(), SIGKILL);
    Finish(part, SIGKILL);
  }
  EXPECT_EQ(ShellStatus(end_.get().exit), 9);
}

TEST_F(StepSessionTest, ARefusedLaunchEndsTheOtherPartsAndLeavesTheRestToTheController) {
  Start(2);
  AcceptAll();
  node::FromNode message;
  message.mutable_refused()->set_error("INVALID_TICKET");
  Send(1, message);
  EXPECT_EQ(Read<node::ToNode>(nodes_[0]).terminate(), SIGKILL);
  Finish(0, SIGKILL);
  const StepEnd end = end_.get();
  EXPECT_TRUE(end.needs_cancelling);
  EXPECT_EQ(ShellStatus(end.exit), 1);
}

TEST_F(StepSessionTest, NoByteOfAThousandNodesIsLost) {
  constexpr uint32_t kNodes = 1000;
  constexpr int64_t kPiece = 64 << 10;
  Start(kNodes);
  AcceptAll();
  node::FromNode message;
  message.mutable_output()->set_data(std::string(kPiece, 'x'));
  for (uint32_t turn = 0; turn < 2 * kNodes; ++turn) Send(turn % kNodes, message);
  for (uint32_t part = 0; part < kNodes; ++part) Finish(part, 0);
  EXPECT_EQ(ShellStatus(end_.get().exit), 0);
  EXPECT_EQ(lseek(output_.get(), 0, SEEK_END), 2 * kPiece * kNodes);
}

}  // namespace
}  // namespace sluice::cli
