#include "common/http2/wire.h"

#include <endian.h>
#include <fmt/format.h>
#include <nettle/base64.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace sluice::http2 {
namespace {

constexpr size_t kChunk = size_t{1} << 16;

}  // namespace

std::optional<Prefix> ReadPrefix(std::string_view bytes) {
  if (bytes.size() < kPrefixSize) return std::nullopt;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[1], sizeof length);
  return Prefix{bytes.front() != 0, be32toh(length)};
}

void AppendMessage(std::string_view message, std::string& to) {
  std::array<char, kPrefixSize> prefix{};
  const uint32_t length = htobe32(static_cast<uint32_t>(message.size()));
  std::memcpy(&prefix[1], &length, sizeof length);
  to.append(prefix.data(), prefix.size()).append(message);
}

std::string EncodeBase64(std::string_view bytes) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), reinterpret_cast<const uint8_t*>(bytes.begin()));
  while (text.ends_with('=')) text.pop_back();
  return text;
}

std::string DecodeBase64(std::string_view text) {
  std::string bytes(BASE64_DECODE_LENGTH(text.size()), '\0');
  base64_decode_ctx context;
  base64_decode_init(&context);
  size_t size = 0;
  // Without the final check, since gRPC leaves out the padding.
  const int decoded = base64_decode_update(
      &context, &size, reinterpret_cast<uint8_t*>(bytes.data()), text.size(), text.begin());
  bytes.resize(decoded != 0 ? size : 0);
  return bytes;
}

std::string EncodePercents(std::string_view text) {
  std::string encoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    // A header's value neither begins nor ends with a space.
    const bool is_inner_space = byte == ' ' && i > 0 && i + 1 < text.size();
    if (is_inner_space || (byte > ' ' && byte <= '~' && byte != '%')) {
      encoded += text[i];
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NO_INDEX};
}

bool Send(nghttp2_session* session, int socket, std::string& unsent) {
  while (true) {
    const uint8_t* frame = nullptr;
    for (ssize_t size = 0;
         unsent.size() < kChunk && (size = nghttp2_session_mem_send(session, &frame)) != 0;) {
      if (size < 0) return false;
      unsent += View(frame, static_cast<size_t>(size));
    }
    if (unsent.empty()) break;
    const ssize_t count = send(socket, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EINTR) return errno == EAGAIN;
    if (count > 0) unsent.erase(0, static_cast<size_t>(count));
  }
  // Most connections are idle most of the time.
  unsent.shrink_to_fit();
  return true;
}

bool Receive(nghttp2_session* session, int socket) {
  std::array<uint8_t, kChunk> buffer;
  const ssize_t count = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count < 0) return errno == EAGAIN || errno == EINTR;
  return count > 0 &&
         nghttp2_session_mem_recv(session, buffer.data(), static_cast<size_t>(count)) >= 0;
}

}  // namespace sluice::http2
