#include "ctld/rpc/connection.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "common/base/peer_address.h"
#include "ctld/rpc/stream_call.h"

namespace sluice::rpc {
namespace {

constexpr uint32_t kMaxCalls = 4096;
constexpr uint32_t kCallWindow = 1 << 20;
constexpr int32_t kConnectionWindow = 16 << 20;

thread_local Cork* current_cork = nullptr;

}  // namespace

Cork::Cork() : outer_(std::exchange(current_cork, this)) {}

Cork::~Cork() {
  current_cork = outer_;
  for (const std::shared_ptr<Connection>& connection : connections_) connection->Flush();
}

// nghttp2 calls these while the lock is held.
struct Connection::Callbacks {
  static Connection& Of(void* user_data) { return *static_cast<Connection*>(user_data); }

  static StreamCall* CallOf(nghttp2_session* session, int32_t stream) {
    return static_cast<StreamCall*>(nghttp2_session_get_stream_user_data(session, stream));
  }

  static bool Opens(const nghttp2_frame& frame) {
    return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
  }

  static bool Ends(const nghttp2_frame& frame) {
    return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
           (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  static int OnBeginHeaders(nghttp2_session* session, const nghttp2_frame* frame, void* user_data) {
    if (!Opens(*frame)) return 0;
    Connection& connection = Of(user_data);
    const int32_t stream = frame->hd.stream_id;
    auto call = std::make_shared<StreamCall>(connection.shared_from_this(), stream);
    nghttp2_session_set_stream_user_data(session, stream, call.get());
    connection.calls_[stream] = std::move(call);
    return 0;
  }

  static int OnHeader(nghttp2_session* session, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t, void*) {
    if (StreamCall* call = CallOf(session, frame->hd.stream_id); call != nullptr && Opens(*frame))
      call->OnHeader(http2::View(name, name_size), http2::View(value, value_size));
    return 0;
  }

  static int OnData(nghttp2_session* session, uint8_t, int32_t stream, const uint8_t* bytes,
                    size_t size, void*) {
    if (StreamCall* call = CallOf(session, stream)) call->OnData(http2::View(bytes, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* session, const nghttp2_frame* frame, void*) {
    StreamCall* const call = CallOf(session, frame->hd.stream_id);
    if (call != nullptr && Opens(*frame)) call->OnHead();
    if (call != nullptr && Ends(*frame)) call->OnLastWord();
    return 0;
  }

  // A call is over with its status, whatever the caller still had to say.
  static int OnSent(nghttp2_session* session, const nghttp2_frame* frame, void*) {
    const int32_t stream = frame->hd.stream_id;
    if (Ends(*frame) && nghttp2_session_get_stream_remote_close(session, stream) == 0)
      nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, stream, NGHTTP2_NO_ERROR);
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t stream, uint32_t, void* user_data) {
    if (const auto entry = Of(user_data).calls_.extract(stream)) entry.mapped()->OnOver();
    return 0;
  }

  static nghttp2_session* NewSession(Connection& connection) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    INVARIANT(nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, OnBeginHeaders);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, OnSent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_session* session = nullptr;
    INVARIANT(nghttp2_session_server_new2(&session, callbacks, &connection, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
  }
};

Connection::Connection(std::shared_ptr<Switchboard> board, Fd socket)
    : board_(std::move(board)),
      peer_(PeerAddress(socket.get())),
      socket_(std::move(socket)),
      session_(Callbacks::NewSession(*this)) {
  const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxCalls},
                                             {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kCallWindow}};
  nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings, std::size(settings));
  nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, kConnectionWindow);
}

bool Connection::Attend() {
  const std::lock_guard lock(mutex_);
  if (!session_) return false;
  // A peer that does not read is not listened to, so it cannot make answers pile up.
  if (unsent_.empty() && !http2::Receive(session_.get(), socket_.get())) return false;
  IsLoneCommand() ? Watch() : Send();
  return true;
}

// A command sends its whole call with its first bytes, and has no use for the server's settings
// before the reply. Sending both at once spares each side a wake-up.
bool Connection::IsLoneCommand() const {
  if (interest_ != 0 || calls_.size() != 1) return false;
  const auto& [stream, call] = *calls_.begin();
  return !call->credential().empty() && !call->has_answer() &&
         nghttp2_session_get_stream_remote_close(session_.get(), stream) == 1;
}

void Connection::Send() {
  nghttp2_session* const session = session_.get();
  // Either way the socket then reads as ended, and the switchboard's thread closes it.
  if (!http2::Send(session, socket_.get(), unsent_)) {
    unsent_.clear();
    shutdown(socket_.get(), SHUT_RDWR);
  } else if (unsent_.empty() && is_winding_) {
    shutdown(socket_.get(), SHUT_WR);
  } else if (unsent_.empty() && nghttp2_session_want_read(session) == 0) {
    shutdown(socket_.get(), SHUT_RDWR);
  }
  Watch();
}

void Connection::Watch() {
  const uint32_t wanted = unsent_.empty() ? EPOLLIN : EPOLLOUT;
  if (wanted == interest_) return;
  epoll_event event{.events = wanted, .data = {.fd = socket_.get()}};
  const int change = std::exchange(interest_, wanted) == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  INVARIANT(epoll_ctl(board_->epoll.get(), change, socket_.get(), &event) == 0);
}

void Connection::SendSoon() {
  if (current_cork == nullptr) return Send();
  if (!std::exchange(is_corked_, true)) current_cork->connections_.push_back(shared_from_this());
}

void Connection::Flush() {
  const std::lock_guard lock(mutex_);
  is_corked_ = false;
  if (session_) Send();
}

void Connection::Wind() {
  const std::lock_guard lock(mutex_);
  is_winding_ = true;
  if (session_) Send();
}

void Connection::Close() {
  const std::lock_guard lock(mutex_);
  // A child that has yet to exec may share the socket, and so keep it in the set.
  epoll_ctl(board_->epoll.get(), EPOLL_CTL_DEL, socket_.get(), nullptr);
  socket_.Reset();
  session_.reset();
  for (const auto& [stream, call] : std::exchange(calls_, {})) call->OnOver();
}

}  // namespace sluice::rpc
