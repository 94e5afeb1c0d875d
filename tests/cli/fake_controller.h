// A gRPC server on a loopback port that answers as a test tells it to.
#pragma once

#include <google/protobuf/text_format.h>

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cli/commands/commands.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::cli {

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  INVARIANT(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

inline std::vector<std::string> WordsOf(std::string_view line) {
  const std::vector<std::string_view> words = SplitList(line, ' ');
  return {words.begin(), words.end()};
}

class FakeController {
 public:
  struct Answer {
    enum class End : uint8_t { kStatus, kHangUp, kSilence };

    std::vector<std::string> messages;
    std::optional<Refusal> refusal;
    End end = End::kStatus;
  };

  struct Call {
    std::string method;
    std::string credential;
    std::string message;
  };

  // What a command printed, and how it ended.
  struct Outcome {
    std::string out;
    std::string err;
    int status;
  };

  FakeController();
  ~FakeController();

  // Each call takes the next answer; with none left, it is hung up on.
  void Expect(Answer answer);
  void Reply(const google::protobuf::MessageLite& message) {
    Expect({{message.SerializeAsString()}});
  }

  // The same from protobuf's text format.
  template <typename Message>
  void Reply(const std::string& text) {
    Reply(FromText<Message>(text));
  }

  std::vector<Call> calls();

  template <typename Request>
  Request LastRequest() {
    Request request;
    request.ParseFromString(calls().back().message);
    return request;
  }

  // Its credentials count the calls, and its MessageTimeout is one second.
  Client NewClient() const;

  Outcome Run(std::string_view program, Verdict (*command)(Words, Client&),
              const std::vector<std::string>& words) const;

 private:
  struct Connection;

  void Serve();
  Answer Take(Call call);

  Fd listener_;
  uint16_t port_ = 0;
  std::mutex mutex_;
  std::deque<Answer> answers_;
  std::vector<Call> calls_;
  std::thread thread_;
};

}  // namespace sluice::cli
