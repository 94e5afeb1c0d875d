#include "common/http2/exchange.h"

#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/job/refusal_wire.h"

namespace sluice::http2 {
namespace {

// So large that the server never waits for us to ask for more.
constexpr int32_t kWindowSize = 1 << 30;
constexpr int kGrpcCancelled = 1;

Exchange& ExchangeOf(void* user_data) { return *static_cast<Exchange*>(user_data); }

ssize_t OnReadRequest(nghttp2_session*, int32_t, uint8_t* buffer, size_t room, uint32_t* flags,
                      nghttp2_data_source*, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  if (exchange.stays_open && exchange.outgoing.empty()) return NGHTTP2_ERR_DEFERRED;
  const size_t count = exchange.outgoing.copy(reinterpret_cast<char*>(buffer), room, exchange.sent);
  exchange.sent += count;
  if (exchange.sent == exchange.outgoing.size()) {
    exchange.outgoing.clear();
    exchange.sent = 0;
    if (!exchange.stays_open) *flags |= NGHTTP2_DATA_FLAG_EOF;
  }
  return static_cast<ssize_t>(count);
}

int OnHeader(nghttp2_session*, const nghttp2_frame*, const uint8_t* name_bytes, size_t name_size,
             const uint8_t* value_bytes, size_t value_size, uint8_t, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  const std::string_view name = View(name_bytes, name_size);
  const std::string_view value = View(value_bytes, value_size);
  if (name == "grpc-status") exchange.grpc_status = ParseNumber<int>(value);
  if (name == "grpc-message") exchange.grpc_message = value;
  if (name == "grpc-status-details-bin") exchange.status_details = DecodeBase64(value);
  return 0;
}

int OnData(nghttp2_session* session, uint8_t, int32_t stream, const uint8_t* bytes, size_t size,
           void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  if (exchange.garbled) return 0;
  std::string_view rest = exchange.incoming.append(View(bytes, size));
  while (!exchange.garbled) {
    const std::optional<Prefix> prefix = ReadPrefix(rest);
    if (!prefix || rest.size() - kPrefixSize < prefix->length) break;
    exchange.garbled =
        prefix->is_compressed || !exchange.sink(rest.substr(kPrefixSize, prefix->length));
    rest.remove_prefix(kPrefixSize + prefix->length);
  }
  exchange.incoming.erase(0, exchange.incoming.size() - rest.size());
  if (exchange.garbled)
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_CANCEL);
  return 0;
}

int OnFrame(nghttp2_session*, const nghttp2_frame* frame, void* user_data) {
  Exchange& exchange = ExchangeOf(user_data);
  if (frame->hd.type != NGHTTP2_PING) exchange.heard = std::chrono::steady_clock::now();
  if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code == NGHTTP2_REFUSED_STREAM)
    exchange.farewell = View(frame->goaway.opaque_data, frame->goaway.opaque_data_len);
  return 0;
}

int OnStreamClose(nghttp2_session*, int32_t, uint32_t, void* user_data) {
  ExchangeOf(user_data).closed = true;
  return 0;
}

}  // namespace

Session NewClientSession() {
  nghttp2_session_callbacks* callbacks = nullptr;
  INVARIANT(nghttp2_session_callbacks_new(&callbacks) == 0);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClose);
  nghttp2_session* session = nullptr;
  INVARIANT(nghttp2_session_client_new(&session, callbacks, nullptr) == 0);
  nghttp2_session_callbacks_del(callbacks);

  const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowSize}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindowSize);
  return Session(session);
}

Status Begin(nghttp2_session* session, const Head& head, Exchange& exchange) {
  nghttp2_session_set_user_data(session, &exchange);
  const std::string bearer = fmt::format("Bearer {}", head.token);
  const nghttp2_nv headers[] = {
      Header(":method", "POST"),
      Header(":scheme", "http"),
      Header(":path", head.method),
      Header(":authority", head.authority),
      Header("te", "trailers"),
      Header("content-type", "application/grpc"),
      head.token.empty() ? Header(kCredentialHeader, head.credential)
                         : Header("authorization", bearer),
  };
  const nghttp2_data_provider body{.read_callback = OnReadRequest};
  exchange.stream =
      nghttp2_submit_request(session, nullptr, headers, std::size(headers), &body, nullptr);
  return exchange.stream < 0 ? ConnectionLost() : Status();
}

Status ResultOf(const Exchange& exchange) {
  if (!exchange.farewell.empty())
    return Failure("The controller turned the connection away: {}", exchange.farewell);
  if (exchange.garbled) return Failure("The controller's reply cannot be read");
  const int code = exchange.grpc_status.value_or(kGrpcCancelled);
  if (code == static_cast<int>(RpcCode::kOk) && exchange.incoming.empty()) return {};
  if (auto refusal = FromStatusDetails(exchange.status_details)) return *std::move(refusal);
  if (code <= kGrpcCancelled || code == static_cast<int>(RpcCode::kUnavailable)) {
    return ConnectionLost();
  }
  if (code == static_cast<int>(RpcCode::kUnimplemented)) {
    return Refusal(Error::kNotSupported).Hint("the controller may be older than this command");
  }
  return Failure("The call failed with gRPC status {}: {}", code, exchange.grpc_message);
}

Refusal ConnectionLost() {
  return Refusal(Error::kUnreachable).Hint("the connection broke before the controller answered");
}

}  // namespace sluice::http2
