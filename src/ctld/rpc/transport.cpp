#include "ctld/rpc/transport.h"

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <deque>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/daemon/log.h"
#include "common/job/refusal_wire.h"

namespace sluice::rpc {
namespace {

// Enough that a burst of new calls does not wait for one to be accepted.
constexpr int kAcceptsAhead = 16;
constexpr int kMaxCallsPerConnection = 4096;
constexpr size_t kMaxBuffers = size_t{1} << 30;
constexpr auto kLastWrites = std::chrono::milliseconds{200};

// Every tag on the completion queue is one of these, which the thread that runs it deletes.
using Completion = std::function<void(bool)>;
void* Tag(Completion completion) { return new Completion(std::move(completion)); }

grpc::ByteBuffer BufferOf(std::string_view bytes) {
  const grpc::Slice slice(bytes.data(), bytes.size());
  return {&slice, 1};
}

grpc::Status ToGrpc(const Status& status) {
  if (status.ok()) return grpc::Status::OK;
  const Refusal& refusal = status.refusal();
  return {static_cast<grpc::StatusCode>(Describe(refusal.error()).rpc_code), refusal.message(),
          ToStatusDetails(refusal)};
}

// gRPC aborts if an operation is begun on a queue that has been shut down, as the completions that
// are still in it would do.
class Gate {
 public:
  template <typename Operation>
  void IfOpen(const Operation& begin) {
    const std::shared_lock lock(mutex_);
    if (is_open_) begin();
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    is_open_ = false;
  }

 private:
  std::shared_mutex mutex_;
  bool is_open_ = true;
};

class GrpcCall final : public Call, public std::enable_shared_from_this<GrpcCall> {
 public:
  GrpcCall(std::shared_ptr<Gate> gate, size_t max_message_size)
      : gate_(std::move(gate)), max_message_size_(max_message_size) {}

  void Accept(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
              Completion then) {
    void* const over = Tag([self = shared_from_this()](bool) { self->OnOver(); });
    context_.AsyncNotifyWhenDone(over);
    service.RequestCall(&context_, &stream_, &queue, &queue,
                        Tag([over, then = std::move(then)](bool ok) {
                          // It is never delivered for a call that has not begun.
                          if (!ok) delete static_cast<Completion*>(over);
                          then(ok);
                        }));
  }

  void WhenOver(std::function<void()> then) override {
    std::unique_lock lock(mutex_);
    when_over_ = std::move(then);
    const bool is_over = is_over_;
    lock.unlock();
    if (is_over) OnOver();
  }

  const std::string& method() const override { return context_.method(); }
  std::string peer() const override {
    const std::string peer = context_.peer();
    // The relay of TLS, which stands in for the peer as common/base/peer_address.h says.
    return peer.starts_with("unix") ? "tls:" + peer.substr(peer.find('/') + 1) + ":0" : peer;
  }

  std::string_view credential() const override { return Header(kCredentialHeader); }

  std::string_view token() const override {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view value = Header("authorization");
    return StartsWithIgnoringCase(value, kScheme) ? Trim(value.substr(kScheme.size())) : "";
  }

  void Read(std::function<void(std::optional<std::string>)> then) override {
    gate_->IfOpen([&] {
      stream_.Read(&incoming_, Tag([self = shared_from_this(), then = std::move(then)](bool ok) {
        then(ok ? self->TakeIncoming() : std::nullopt);
      }));
    });
  }

  void Write(std::string_view message, std::function<void()> sent) override {
    Enqueue({.message = BufferOf(message), .sent = std::move(sent)});
  }
  void Reply(std::string_view message) override {
    Enqueue({.message = BufferOf(message), .end = grpc::Status::OK});
  }
  void Finish(Status status) override { Enqueue({.end = ToGrpc(status)}); }

 private:
  struct Outgoing {
    grpc::ByteBuffer message;
    std::function<void()> sent;
    std::optional<grpc::Status> end;
  };

  std::string_view Header(std::string_view name) const {
    const auto& headers = context_.client_metadata();
    const auto found = headers.find({name.data(), name.size()});
    if (found == headers.end()) return {};
    return {found->second.data(), found->second.size()};
  }

  std::optional<std::string> TakeIncoming() {
    // gRPC's own check is not part of its minimal stack.
    if (const size_t size = incoming_.Length(); size > max_message_size_) {
      incoming_.Clear();
      Finish(Refusal(Error::kPathTooLong)
                 .Hint("the request has {} bytes, and the limit is {}", size, max_message_size_));
      return std::nullopt;
    }
    std::vector<grpc::Slice> slices;
    if (!incoming_.Dump(&slices).ok()) return std::nullopt;
    std::string bytes;
    bytes.reserve(incoming_.Length());
    for (const grpc::Slice& slice : slices) {
      bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    }
    incoming_.Clear();
    return bytes;
  }

  void Enqueue(Outgoing outgoing) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    closed_ = outgoing.end.has_value();
    outgoing_.push_back(std::move(outgoing));
    if (outgoing_.size() == 1) gate_->IfOpen([this] { SendFirst(); });
  }

  void SendFirst() {
    const Outgoing& first = outgoing_.front();
    void* tag = Tag([self = shared_from_this()](bool ok) { self->OnSent(ok); });
    if (!first.end) {
      stream_.Write(first.message, tag);
    } else if (first.message.Valid()) {
      stream_.WriteAndFinish(first.message, grpc::WriteOptions(), *first.end, tag);
    } else {
      stream_.Finish(*first.end, tag);
    }
  }

  void OnSent(bool ok) {
    std::unique_lock lock(mutex_);
    const std::function<void()> sent = std::move(outgoing_.front().sent);
    outgoing_.pop_front();
    if (!ok) {
      closed_ = true;
      outgoing_.clear();
    }
    if (!outgoing_.empty()) gate_->IfOpen([this] { SendFirst(); });
    lock.unlock();
    if (ok && sent) sent();
  }

  void OnOver() {
    std::unique_lock lock(mutex_);
    is_over_ = true;
    const std::function<void()> then = std::exchange(when_over_, {});
    lock.unlock();
    if (then) then();
  }

  const std::shared_ptr<Gate> gate_;
  const size_t max_message_size_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer incoming_;

  std::mutex mutex_;
  // The first is on its way.
  std::deque<Outgoing> outgoing_;
  bool closed_ = false;
  bool is_over_ = false;
  std::function<void()> when_over_;
};

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(Options options) : options_(std::move(options)) {}

  ~GrpcServer() override {
    if (listener_) listener_->Stop();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + kLastWrites);
    gate_->Close();
    queue_->Shutdown();
    Poll();
    for (std::thread& poller : pollers_) poller.join();
  }

  Status Listen() {
    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    builder.RegisterAsyncGenericService(&service_);
    // Most connections carry one call, and these cost each of them a round trip and bookkeeping.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_MINIMAL_STACK, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
    // gRPC's own pings would drop an salloc that is only stopped.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, INT32_MAX);
    // Commands ping to learn whether to look for another leader.
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(kMaxBuffers));
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) return Failure("gRPC does not start");

    for (int i = 0; i < kAcceptsAhead; ++i) Accept();
    pollers_.resize(std::clamp(std::thread::hardware_concurrency() / 4, 1U, 4U));
    for (std::thread& poller : pollers_) poller = std::thread([this] { Poll(); });
    const auto hand_over = [this](int listener, Fd socket) {
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
      connection.listener_fd = listener;
      connection.fd = socket.Release();
      acceptor_->HandleNewConnection(&connection);
    };
    ASSIGN_OR_RETURN(listener_, Listener::Start({options_.port, hand_over, options_.serve_http}));
    return {};
  }

 private:
  void Accept() {
    gate_->IfOpen([this] {
      const auto call = std::make_shared<GrpcCall>(gate_, options_.max_message_size);
      call->Accept(service_, *queue_, [this, call](bool ok) {
        if (!ok) return;
        Accept();
        options_.serve(call);
      });
    });
  }

  void Poll() const {
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
      const std::unique_ptr<Completion> completion(static_cast<Completion*>(tag));
      (*completion)(ok);
    }
  }

  const Options options_;
  const std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::thread> pollers_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(Options options) {
  gpr_set_log_function([](gpr_log_func_args* line) {
    const bool is_fatal = std::string_view(line->message).starts_with("assertion failed");
    log::Print(is_fatal ? log::Level::kError : log::Level::kDebug, "gRPC: {}", line->message);
  });
  // Debian's Abseil is built with this debugging aid, which every lock pays for.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  auto server = std::make_unique<GrpcServer>(std::move(options));
  RETURN_IF_REFUSED(server->Listen());
  return {std::move(server)};
}

}  // namespace sluice::rpc
