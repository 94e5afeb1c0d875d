#include "ctld/rpc/stream_call.h"

#include <vector>

#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/job/refusal_wire.h"

namespace sluice::rpc {
namespace {

using http2::Header;
using http2::kPrefixSize;

// What a call costs beside the bytes that it has been sent.
constexpr size_t kOverhead = 1 << 10;
// For the messages that follow the one that is awaited.
constexpr size_t kMostAhead = 1 << 20;
// A caller drops its connection over headers that are much longer.
constexpr size_t kLongestDetails = 24 << 10;
constexpr size_t kLongestMessage = 1 << 10;

Refusal TooBusy() { return Refusal(Error::kRateLimited).Hint("too many requests are arriving"); }

}  // namespace

bool StreamCall::Reserve(size_t bytes) {
  if (!board().Reserve(reserved_, bytes)) return false;
  reserved_ += bytes;
  return true;
}

void StreamCall::OnHeader(std::string_view name, std::string_view value) {
  constexpr std::string_view kScheme = "Bearer ";
  if (name == ":path") method_ = value;
  if (name == "content-type") is_grpc_ = value.starts_with("application/grpc");
  if (name == kCredentialHeader) credential_ = value;
  if (name == "authorization" && StartsWithIgnoringCase(value, kScheme))
    token_ = Trim(value.substr(kScheme.size()));
}

void StreamCall::OnHead() {
  if (!is_grpc_) {
    // gRPC's own refusals come with 200, which any other caller would take for success.
    const nghttp2_nv status = Header(":status", "415");
    nghttp2_submit_response(session(), stream_, &status, 1, nullptr);
    end_.emplace();
  } else if (Reserve(kOverhead + method_.size() + credential_.size() + token_.size())) {
    board().Post([self = shared_from_this()] { self->board().serve(self); });
  } else {
    Refuse(TooBusy());
  }
}

void StreamCall::OnData(std::string_view bytes) {
  if (end_) return;
  if (incoming_.size() - taken_ > board().max_message_size + kMostAhead || !Reserve(bytes.size()))
    return Refuse(TooBusy());
  incoming_.erase(0, std::exchange(taken_, 0)).append(bytes);
  Deliver();
}

void StreamCall::OnLastWord() {
  has_said_all_ = true;
  Deliver();
}

void StreamCall::OnOver() {
  is_over_ = true;
  if (!end_) end_.emplace();
  has_said_all_ = true;
  Deliver();
  if (when_over_) board().Post(std::exchange(when_over_, {}));
  // They may hold the last reference to this call, and are let go of outside the lock.
  if (!outgoing_.empty()) board().Post([unsent = std::exchange(outgoing_, {})] {});
}

void StreamCall::Refuse(Refusal why) {
  board().Release(incoming_.size() - taken_);
  reserved_ -= incoming_.size() - std::exchange(taken_, 0);
  std::string().swap(incoming_);
  End(std::move(why));
  has_said_all_ = true;
  if (reader_) board().Post([reader = std::exchange(reader_, {})] { reader(std::nullopt); });
}

void StreamCall::Deliver() {
  const std::string_view rest = std::string_view(incoming_).substr(taken_);
  const std::optional<http2::Prefix> prefix = http2::ReadPrefix(rest);
  if (prefix && prefix->length > board().max_message_size) {
    return Refuse(Refusal(Error::kPathTooLong)
                      .Hint("the request has {} bytes, and the limit is {}", prefix->length,
                            board().max_message_size));
  }
  if (prefix && prefix->is_compressed)
    return Refuse(Refusal(Error::kNotSupported, "Requests cannot be compressed"));
  const bool is_whole = prefix && rest.size() - kPrefixSize >= prefix->length;
  if (!reader_ || (!is_whole && !has_said_all_)) return;
  std::optional<std::string> message;
  if (is_whole) {
    message = rest.substr(kPrefixSize, prefix->length);
    const size_t size = kPrefixSize + prefix->length;
    board().Release(size);
    reserved_ -= size;
    taken_ += size;
    if (taken_ == incoming_.size()) {
      std::string().swap(incoming_);
      taken_ = 0;
    }
  }
  board().Post([reader = std::exchange(reader_, {}), message = std::move(message)]() mutable {
    reader(std::move(message));
  });
}

void StreamCall::Read(std::function<void(std::optional<std::string>)> then) {
  const std::lock_guard lock(connection_->mutex_);
  reader_ = std::move(then);
  const bool had_ended = end_.has_value();
  Deliver();
  if (end_ && !had_ended) connection_->SendSoon();
}

void StreamCall::WhenOver(std::function<void()> then) {
  const std::lock_guard lock(connection_->mutex_);
  if (is_over_) return board().Post(std::move(then));
  when_over_ = std::move(then);
}

void StreamCall::Write(std::string_view message, std::function<void()> sent) {
  const std::lock_guard lock(connection_->mutex_);
  if (end_) return;
  Enqueue(message, std::move(sent));
  connection_->SendSoon();
}

void StreamCall::Reply(std::string_view message) {
  const std::lock_guard lock(connection_->mutex_);
  if (end_) return;
  Enqueue(message, {});
  End({});
  connection_->SendSoon();
}

void StreamCall::Finish(Status status) {
  const std::lock_guard lock(connection_->mutex_);
  if (end_) return;
  End(std::move(status));
  connection_->SendSoon();
}

void StreamCall::Enqueue(std::string_view message, std::function<void()> sent) {
  outgoing_.push_back({.sent = std::move(sent)});
  http2::AppendMessage(message, outgoing_.back().bytes);
  if (std::exchange(has_responded_, true)) {
    nghttp2_session_resume_data(session(), stream_);
    return;
  }
  const nghttp2_nv headers[] = {Header(":status", "200"),
                                Header("content-type", "application/grpc"),
                                Header("grpc-accept-encoding", "identity")};
  const nghttp2_data_provider body{
      .source = {.ptr = this},
      .read_callback = [](nghttp2_session*, int32_t, uint8_t* buffer, size_t room, uint32_t* flags,
                          nghttp2_data_source* source, void*) {
        return static_cast<StreamCall*>(source->ptr)->Fill(buffer, room, *flags);
      }};
  nghttp2_submit_response(session(), stream_, headers, std::size(headers), &body);
}

void StreamCall::End(Status status) {
  if (end_) return;
  end_ = std::move(status);
  if (has_responded_) {
    nghttp2_session_resume_data(session(), stream_);
  } else {
    SubmitStatus(*end_);
  }
}

ssize_t StreamCall::Fill(uint8_t* buffer, size_t room, uint32_t& flags) {
  size_t count = 0;
  while (!outgoing_.empty() && count < room) {
    Outgoing& first = outgoing_.front();
    const size_t more =
        first.bytes.copy(reinterpret_cast<char*>(buffer) + count, room - count, copied_);
    count += more;
    copied_ += more;
    if (copied_ < first.bytes.size()) break;
    if (first.sent) board().Post(std::move(first.sent));
    outgoing_.pop_front();
    copied_ = 0;
  }
  if (outgoing_.empty() && end_) {
    flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    SubmitStatus(*end_);
  } else if (count == 0) {
    return NGHTTP2_ERR_DEFERRED;
  }
  return static_cast<ssize_t>(count);
}

// In the trailers, or in the only headers of a call that has had no message.
void StreamCall::SubmitStatus(const Status& status) {
  std::vector<nghttp2_nv> headers;
  if (!has_responded_) {
    headers = {Header(":status", "200"), Header("content-type", "application/grpc"),
               Header("grpc-accept-encoding", "identity")};
  }
  std::string code = "0";
  std::string message;
  std::string details;
  if (!status.ok()) {
    const Refusal& refusal = status.refusal();
    code = fmt::to_string(static_cast<int>(Describe(refusal.error()).rpc_code));
    message = http2::EncodePercents(refusal.message().substr(0, kLongestMessage));
    details = ToStatusDetails(refusal);
    if (details.size() > kLongestDetails)
      details = ToStatusDetails(Refusal(refusal.error()).Hint("the reason is too long to send"));
    details = http2::EncodeBase64(details);
    headers.push_back(Header("grpc-message", message));
    headers.push_back(Header("grpc-status-details-bin", details));
  }
  headers.push_back(Header("grpc-status", code));
  if (has_responded_) {
    nghttp2_submit_trailer(session(), stream_, headers.data(), headers.size());
  } else {
    nghttp2_submit_response(session(), stream_, headers.data(), headers.size(), nullptr);
  }
}

}  // namespace sluice::rpc
