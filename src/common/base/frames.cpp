#include "common/base/frames.h"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

namespace sluice {
namespace {

constexpr size_t kHeader = 4;
constexpr size_t kPiece = 128 << 10;

bool IsTransient() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

std::string Framed(std::string_view message) {
  std::string frame;
  frame.reserve(kHeader + message.size());
  for (int shift = 24; shift >= 0; shift -= 8) frame += static_cast<char>(message.size() >> shift);
  return frame.append(message);
}

std::optional<size_t> FrameReader::NextLength() const {
  if (buffer_.size() - taken_ < kHeader) return std::nullopt;
  size_t length = 0;
  for (size_t i = 0; i < kHeader; ++i)
    length = length << 8 | static_cast<uint8_t>(buffer_[taken_ + i]);
  return length;
}

bool FrameReader::Read(int socket, size_t most) {
  buffer_.erase(0, taken_);
  taken_ = 0;
  // A reader of many quiet sockets should not keep room for each one's largest message.
  if (buffer_.empty()) buffer_.shrink_to_fit();
  if (NextLength().value_or(0) > max_frame_) return false;
  if (most == 0) return true;
  std::array<char, kPiece> piece;
  const ssize_t count = recv(socket, piece.data(), std::min(most, kPiece), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && IsTransient();
  buffer_.append(piece.data(), count);
  return NextLength().value_or(0) <= max_frame_;
}

bool FrameReader::Fill(int socket) { return Read(socket, kPiece); }

bool FrameReader::FillOne(int socket) {
  const auto missing = [&] { return kHeader + NextLength().value_or(0) + taken_ - buffer_.size(); };
  if (!NextLength() && !Read(socket, missing())) return false;
  return !NextLength() || Read(socket, missing());
}

std::optional<std::string_view> FrameReader::Next() {
  const std::optional<size_t> length = NextLength();
  if (!length || *length > max_frame_ || buffer_.size() - taken_ - kHeader < *length)
    return std::nullopt;
  const std::string_view message = std::string_view(buffer_).substr(taken_ + kHeader, *length);
  taken_ += kHeader + *length;
  return message;
}

void FrameWriter::PutFramed(std::shared_ptr<const std::string> frame) {
  backlog_ += frame->size();
  frames_.push_back(std::move(frame));
}

bool FrameWriter::Flush(int socket) {
  while (!frames_.empty()) {
    std::array<iovec, 64> pieces{};
    msghdr message{.msg_iov = pieces.data(), .msg_iovlen = std::min(frames_.size(), pieces.size())};
    for (size_t i = 0; i < message.msg_iovlen; ++i) {
      const size_t skip = i == 0 ? sent_of_first_ : 0;
      pieces[i] = {const_cast<char*>(frames_[i]->data()) + skip, frames_[i]->size() - skip};
    }
    const ssize_t count = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) return IsTransient();
    backlog_ -= count;
    for (sent_of_first_ += count; !frames_.empty() && sent_of_first_ >= frames_.front()->size();
         frames_.pop_front()) {
      sent_of_first_ -= frames_.front()->size();
    }
  }
  return true;
}

}  // namespace sluice
