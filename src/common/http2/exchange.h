// The caller's side of one gRPC call, without the I/O. A session has one such call at a time.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/http2/wire.h"

namespace sluice::http2 {

struct Head {
  std::string_view authority;
  std::string_view method;
  std::string_view credential;
  // A JWT, sent in place of the credential.
  std::string_view token;
};

// What the session's callbacks share during the call.
struct Exchange {
  // Takes each message as it arrives, and says whether to go on.
  std::function<bool(std::string_view)> sink;
  // Messages with their prefixes, of which `sent` bytes have gone out.
  std::string outgoing;
  size_t sent = 0;
  // More may be added to them, and nghttp2_session_resume_data called.
  bool stays_open = false;

  int32_t stream = 0;
  std::string incoming;
  std::optional<int> grpc_status;
  std::string grpc_message;
  std::string status_details;
  // Why the server has turned the connection away.
  std::string farewell;
  // Of the server's last word other than a ping's answer.
  std::chrono::steady_clock::time_point heard = std::chrono::steady_clock::now();
  bool garbled = false;
  bool closed = false;
};

Session NewClientSession();

// The exchange must stay in place for as long as the session sends or receives.
Status Begin(nghttp2_session* session, const Head& head, Exchange& exchange);

// Once the call or the connection has ended.
Status ResultOf(const Exchange& exchange);

Refusal ConnectionLost();

}  // namespace sluice::http2
