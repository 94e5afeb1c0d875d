// Messages on a stream socket, each after its length in four bytes with the highest first.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

// Well above the largest environment, and the data of a fence among 100,000 ranks.
inline constexpr size_t kMaxFrame = size_t{256} << 20;

// `message` with its length in front.
std::string Framed(std::string_view message);

class FrameReader {
 public:
  explicit FrameReader(size_t max_frame = kMaxFrame) : max_frame_(max_frame) {}

  // Reads once, without blocking. False at the end of the stream, on an error, and if a message is
  // too long; what came whole before that is still there to take.
  bool Fill(int socket);

  // The same, but never beyond the end of one message, so that the socket can then be handed on.
  bool FillOne(int socket);

  // The next whole message, valid until the next Fill.
  std::optional<std::string_view> Next();

 private:
  std::optional<size_t> NextLength() const;
  bool Read(int socket, size_t most);

  size_t max_frame_;
  std::string buffer_;
  size_t taken_ = 0;
};

class FrameWriter {
 public:
  void Put(std::string_view message) { PutFramed(std::make_shared<std::string>(Framed(message))); }
  // For a message that goes to many peers.
  void PutFramed(std::shared_ptr<const std::string> frame);

  // Writes what the socket takes without blocking. False if the peer has gone. Raises no SIGPIPE.
  bool Flush(int socket);

  // In bytes. The caller bounds it.
  size_t backlog() const { return backlog_; }

 private:
  std::deque<std::shared_ptr<const std::string>> frames_;
  size_t sent_of_first_ = 0;
  size_t backlog_ = 0;
};

}  // namespace sluice
