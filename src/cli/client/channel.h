// A gRPC connection spoken directly over nghttp2. Loading grpc++ would cost a command several
// times what all its other work does.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/config/settings.h"

struct nghttp2_session;

namespace sluice::cli {

using Patience = std::chrono::milliseconds;

// Takes each message of a reply as it arrives, and says whether to go on. A call that is given
// up in this way fails.
using MessageSink = std::function<bool(std::string_view)>;

class Channel {
 public:
  struct Request {
    std::string_view method;
    std::string_view credential;
    // A JWT, sent in place of the credential.
    std::string_view token;
    std::string_view message;
    // How long the server may stay silent; without it, for ever.
    std::optional<Patience> patience;
  };

  // Fails with Error::kUnreachable, unless it is for a certificate.
  static Result<Channel> Connect(const std::string& host, const Settings& settings,
                                 Patience patience);

  // For when there is another server to turn to. Waits for a sign of life, and from then on takes
  // the connection for broken within seconds if the server's process or host stands still.
  Status KeepInTouch(Patience patience);

  // Makes one unary or server-streaming call. Error::kUnreachable and Error::kTimedOut leave open
  // whether the server acted, and the channel is then of no more use.
  Status Call(const Request& request, const MessageSink& sink);

 private:
  struct SessionDeleter {
    void operator()(nghttp2_session* session) const;
  };

  Channel(Fd socket, std::string authority);

  Status Send(std::optional<Patience> patience);
  Status Await(std::optional<Patience> patience);
  Status Receive();

  Fd socket_;
  std::string authority_;
  bool keeps_in_touch_ = false;
  std::unique_ptr<nghttp2_session, SessionDeleter> session_;
};

}  // namespace sluice::cli
