#include "ctld/rpc/transport.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "common/http2/stream.h"

namespace sluice::rpc {
namespace {

constexpr Minutes kPatience{1};
constexpr size_t kLimit = 4 << 20;
constexpr uint16_t kPort = 16'817;

// On a loopback address of this process's own, so that tests can run side by side.
class TestServer {
 public:
  explicit TestServer(std::function<void(CallPtr)> serve)
      : server_(*Server::Start({.port = {.host = host_, .number = kPort},
                                .max_message_size = kLimit,
                                .serve = std::move(serve)})) {}

  Fd Connect() const {
    Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{AF_INET, htons(kPort), {inet_addr(host_.c_str())}};
    INVARIANT(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address),
                      sizeof address) == 0);
    return connection;
  }
  http2::Stream Open() const { return {Connect(), {"test", "/Test/Method", "credential"}}; }
  void Stop() { server_.reset(); }

 private:
  const std::string host_ =
      fmt::format("127.{}.{}.{}", 64 + (getpid() >> 16), getpid() >> 8 & 255, getpid() & 255);
  std::unique_ptr<Server> server_;
};

void Echo(const CallPtr& call) {
  call->Read([call](const std::optional<std::string>& message) {
    if (!message) return call->Finish({});
    call->Write(*message, {});
    Echo(call);
  });
}

Refusal RefusalOf(http2::Stream& stream) {
  EXPECT_EQ(stream.Read(kPatience), std::nullopt);
  return stream.Outcome().refusal();
}

RC_GTEST_PROP(Transport, CarriesMessagesOfAnySizeWholeAndInOrder, ()) {
  const TestServer server(Echo);
  http2::Stream stream = server.Open();
  std::vector<std::string> messages;
  for (const int bits : *rc::gen::container<std::vector<int>>(5, rc::gen::inRange(0, 20))) {
    messages.emplace_back((1 << bits) - *rc::gen::inRange(0, 2), 'a' + messages.size());
    stream.Write(messages.back());
  }
  for (const std::string& message : messages) RC_ASSERT(stream.Read(kPatience) == message);
}

TEST(Transport, TellsWhatWasCalledAndByWhom) {
  const TestServer server([](const CallPtr& call) {
    call->Reply(fmt::format("{} {} {}", call->method(), call->credential(), call->token()));
  });
  http2::Stream with_credential = server.Open();
  with_credential.Write("");
  EXPECT_EQ(with_credential.Read(kPatience), "/Test/Method credential ");
  EXPECT_EQ(with_credential.Read(kPatience), std::nullopt);
  EXPECT_TRUE(with_credential.Outcome().ok());
  http2::Stream with_token(server.Connect(), {"test", "/Test/Other", "", "token"});
  with_token.Write("");
  EXPECT_EQ(with_token.Read(kPatience), "/Test/Other  token");
}

TEST(Transport, ARefusalFollowsWhatWasWrittenAndKeepsItsBytes) {
  const std::string awkward = " 100%\n\xff\xc3\xa9 ";
  const TestServer server([&](const CallPtr& call) {
    call->Write("first", {});
    call->Finish(Refusal(Error::kInvalidJobId, awkward).Hint("{}", awkward));
  });
  http2::Stream stream = server.Open();
  stream.Write("");
  EXPECT_EQ(stream.Read(kPatience), "first");
  const Refusal refusal = RefusalOf(stream);
  EXPECT_EQ(refusal.error(), Error::kInvalidJobId);
  EXPECT_EQ(refusal.message(), awkward);
  EXPECT_THAT(refusal.hints(), testing::ElementsAre(awkward));
  EXPECT_EQ(http2::EncodePercents(awkward), "%20100%25%0A%FF%C3%A9%20");
}

TEST(Transport, RefusesAMessageOverTheLimit) {
  const TestServer server(Echo);
  http2::Stream stream = server.Open();
  const std::string largest(kLimit, 'x');
  stream.Write(largest);
  EXPECT_TRUE(stream.Read(kPatience) == largest);
  stream.Write(largest + "x");
  EXPECT_THAT(RefusalOf(stream).ToString(), testing::HasSubstr("the limit is 4194304"));
}

void WritePages(const CallPtr& call, std::atomic<int>& written, int count) {
  if (written++ == count) return call->Finish({});
  call->Write(std::string(1 << 20, 'x'),
              [call, &written, count] { WritePages(call, written, count); });
}

TEST(Transport, ACallerThatDoesNotReadHoldsUpOnlyItself) {
  constexpr int kPages = 100;
  std::atomic<int> written = 0;
  const TestServer server([&](const CallPtr& call) {
    call->method() == "/Test/Pages" ? WritePages(call, written, kPages) : Echo(call);
  });
  http2::Stream slow(server.Connect(), {"test", "/Test/Pages"});
  slow.Write("");
  ASSERT_TRUE(slow.Read(kPatience));
  http2::Stream other = server.Open();
  for (int i = 0; i < 2 * kPages; ++i) {
    other.Write("word");
    ASSERT_EQ(other.Read(kPatience), "word");
  }
  EXPECT_LT(written, kPages);
  int pages = 1;
  while (slow.Read(kPatience)) ++pages;
  EXPECT_EQ(pages, kPages);
  EXPECT_TRUE(slow.Outcome().ok());
}

TEST(Transport, EachSideLearnsThatTheOtherHasGone) {
  std::promise<void> over;
  TestServer server([&](const CallPtr& call) {
    if (call->method() == "/Test/Leaving") call->WhenOver([&] { over.set_value(); });
    Echo(call);
  });
  http2::Stream leaving(server.Connect(), {"test", "/Test/Leaving"});
  http2::Stream staying = server.Open();
  for (http2::Stream* stream : {&leaving, &staying}) {
    stream->Write("word");
    ASSERT_EQ(stream->Read(kPatience), "word");
  }
  leaving.Cancel();
  EXPECT_EQ(over.get_future().wait_for(kPatience), std::future_status::ready);
  server.Stop();
  EXPECT_EQ(RefusalOf(staying).error(), Error::kUnreachable);
}

RC_GTEST_PROP(Transport, OutlivesAnyBytesAfterThePreface, (const std::vector<uint8_t>& bytes)) {
  const TestServer server(Echo);
  const Fd garbler = server.Connect();
  const std::string sent = NGHTTP2_CLIENT_MAGIC + std::string("\0\0\0\4\0\0\0\0\0", 9) +
                           std::string(bytes.begin(), bytes.end());
  send(garbler.get(), sent.data(), sent.size(), MSG_NOSIGNAL);
  shutdown(garbler.get(), SHUT_WR);
  for (char answer[256]; read(garbler.get(), answer, sizeof answer) > 0;) {
  }
  http2::Stream stream = server.Open();
  stream.Write("word");
  RC_ASSERT(stream.Read(kPatience) == "word");
}

RC_GTEST_PROP(Transport, Base64ComesBack, (const std::string& bytes)) {
  RC_ASSERT(http2::DecodeBase64(http2::EncodeBase64(bytes)) == bytes);
}

}  // namespace
}  // namespace sluice::rpc
