// How gRPC lays its messages and its status on HTTP/2, and how nghttp2's frames reach a socket.
#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::http2 {

// Before each message: a byte that says whether it is compressed, and its length in four.
inline constexpr size_t kPrefixSize = 5;

struct Prefix {
  bool is_compressed = false;
  size_t length = 0;
};

// Nothing while there are too few bytes.
std::optional<Prefix> ReadPrefix(std::string_view bytes);
void AppendMessage(std::string_view message, std::string& to);

// For the headers whose names end in "-bin".
std::string EncodeBase64(std::string_view bytes);
std::string DecodeBase64(std::string_view text);

// For grpc-message.
std::string EncodePercents(std::string_view text);

// nghttp2 copies both when the header is submitted.
nghttp2_nv Header(std::string_view name, std::string_view value);

inline std::string_view View(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

struct EndSession {
  void operator()(nghttp2_session* session) const { nghttp2_session_del(session); }
};
using Session = std::unique_ptr<nghttp2_session, EndSession>;

// Sends the session's frames, in few packets, for as long as the socket takes them without
// blocking. Some of what it does not take is left in `unsent`. False if the connection is broken.
bool Send(nghttp2_session* session, int socket, std::string& unsent);

// Gives the session some of what has arrived, if anything has. False once the connection has ended.
bool Receive(nghttp2_session* session, int socket);

}  // namespace sluice::http2
