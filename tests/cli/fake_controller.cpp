#include "tests/cli/fake_controller.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <nettle/base64.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include <array>

#include "common/auth/credential.h"
#include "common/job/refusal_wire.h"

namespace sluice::cli {
namespace {

nghttp2_nv Header(std::string_view name, std::string_view value) {
  return {reinterpret_cast<uint8_t*>(const_cast<char*>(name.data())),
          reinterpret_cast<uint8_t*>(const_cast<char*>(value.data())), name.size(), value.size()};
}

std::string Base64(const std::string& bytes) {
  std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
  base64_encode_raw(text.data(), bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
  return text;
}

}  // namespace

struct FakeController::Connection {
  static Connection& Of(void* data) { return *static_cast<Connection*>(data); }

  static int OnHeader(nghttp2_session*, const nghttp2_frame*, const uint8_t* name, size_t name_size,
                      const uint8_t* value, size_t value_size, uint8_t, void* data) {
    const std::string key(name, name + name_size);
    if (key == ":path") Of(data).call.method.assign(value, value + value_size);
    if (key == kCredentialHeader) Of(data).call.credential.assign(value, value + value_size);
    return 0;
  }

  static int OnData(nghttp2_session*, uint8_t, int32_t, const uint8_t* bytes, size_t size,
                    void* data) {
    Of(data).call.message.append(bytes, bytes + size);
    return 0;
  }

  static int OnFrame(nghttp2_session* session, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type != NGHTTP2_DATA || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) return 0;
    Connection& self = Of(data);
    self.call.message.erase(0, 5);
    self.answer = self.owner.Take(std::exchange(self.call, {}));
    for (const std::string& message : self.answer.messages) {
      const uint32_t size = htonl(static_cast<uint32_t>(message.size()));
      self.body.append(1, '\0').append(reinterpret_cast<const char*>(&size), 4).append(message);
    }
    const nghttp2_nv status = Header(":status", "200");
    const nghttp2_data_provider provider{.read_callback = OnRead};
    return nghttp2_submit_response(session, frame->hd.stream_id, &status, 1, &provider);
  }

  static ssize_t OnRead(nghttp2_session* session, int32_t stream, uint8_t* buffer, size_t room,
                        uint32_t* flags, nghttp2_data_source*, void* data) {
    Connection& self = Of(data);
    const size_t count = self.body.copy(reinterpret_cast<char*>(buffer), room);
    if (self.body.erase(0, count).empty()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const std::optional<Refusal>& refusal = self.answer.refusal;
      const std::string details = refusal ? Base64(ToStatusDetails(*refusal)) : "";
      const nghttp2_nv trailers[] = {Header("grpc-status", refusal ? "9" : "0"),
                                     Header("grpc-status-details-bin", details)};
      if (self.answer.end == Answer::End::kStatus) {
        nghttp2_submit_trailer(session, stream, trailers, refusal ? 2 : 1);
      }
    }
    return static_cast<ssize_t>(count);
  }

  void Serve(const Fd& socket) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session* session = nullptr;
    nghttp2_session_server_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
    std::array<uint8_t, 4096> buffer{};
    while (answer.end != Answer::End::kHangUp) {
      const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), 0);
      if (count <= 0) break;
      nghttp2_session_mem_recv(session, buffer.data(), static_cast<size_t>(count));
      const uint8_t* frame = nullptr;
      for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &frame)) > 0;) {
        send(socket.get(), frame, static_cast<size_t>(size), MSG_NOSIGNAL);
      }
    }
    nghttp2_session_del(session);
  }

  FakeController& owner;
  Call call;
  Answer answer;
  std::string body;
};

FakeController::FakeController() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  INVARIANT(bind(listener_.get(), generic, size) == 0 && listen(listener_.get(), 8) == 0 &&
            getsockname(listener_.get(), generic, &size) == 0);
  port_ = ntohs(address.sin_port);
  thread_ = std::thread(&FakeController::Serve, this);
}

FakeController::~FakeController() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void FakeController::Serve() {
  for (Fd socket; socket.Reset(accept(listener_.get(), nullptr, nullptr)), socket.valid();) {
    Connection{.owner = *this}.Serve(socket);
    shutdown(socket.get(), SHUT_WR);
  }
}

void FakeController::Expect(Answer answer) {
  const std::lock_guard lock(mutex_);
  answers_.push_back(std::move(answer));
}

FakeController::Answer FakeController::Take(Call call) {
  const std::lock_guard lock(mutex_);
  calls_.push_back(std::move(call));
  if (answers_.empty()) return {.end = Answer::End::kHangUp};
  Answer answer = std::move(answers_.front());
  answers_.pop_front();
  return answer;
}

std::vector<FakeController::Call> FakeController::calls() {
  const std::lock_guard lock(mutex_);
  return calls_;
}

Client FakeController::NewClient() const {
  Settings settings{.cluster_name = "test",
                    .controllers = {{"ctl", "127.0.0.1"}},
                    .slurmctld_port = port_,
                    .message_timeout = Duration{1}};
  return {std::move(settings),
          [count = 0](const Settings&, std::string_view, std::string_view) mutable {
            return Result<std::string>(std::to_string(++count));
          }};
}

FakeController::Outcome FakeController::Run(std::string_view program,
                                            Verdict (*command)(Words, Client&),
                                            const std::vector<std::string>& words) const {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  OpenConsole(program);
  Client client = NewClient();
  const int status = CloseConsole(command(words, client).Report());
  return {testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr(), status};
}

}  // namespace sluice::cli
