// gRPC is given a socket that is already connected. That keeps its resolver, its proxy variables
// and its back-off of a second or more out of the way.
#include "noded/controller_link.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "common/base/users.h"
#include "common/daemon/log.h"
#include "common/job/refusal_wire.h"
#include "common/link/secure_link.h"
#include "noded/dial.h"

namespace sluice::node {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr Duration kTimeToConnect{3};

// One call of NodeLink.Connect. One thread reads, and any may write or cancel.
class Stream {
 public:
  explicit Stream(Fd socket) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    grpc::GenericStub stub(
        grpc::CreateCustomInsecureChannelFromFd("controller", socket.Release(), arguments));
    call_ = stub.PrepareCall(&context_, std::string(kNodeLinkMethod), &queue_);
    // Starting counts as the first write.
    call_->StartCall(&unsent_);
  }

  ~Stream() {
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  void Write(const v1::Frame& frame) {
    const grpc::Slice bytes(frame.SerializeAsString());
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    unsent_.emplace_back(&bytes, 1);
    if (!writing_) WriteNext();
  }

  // Absent once the stream has ended or has been silent for `patience`.
  std::optional<v1::Frame> Read(Duration patience) {
    call_->Read(&incoming_, &incoming_);
    grpc::Slice bytes;
    v1::Frame frame;
    if (!Await(&incoming_, patience) || !incoming_.DumpToSingleSlice(&bytes).ok() ||
        !frame.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
      return std::nullopt;
    }
    return frame;
  }

  void Cancel() { context_.TryCancel(); }

  // Says why the stream ended.
  Refusal Finish() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    call_->Finish(&status_, &status_);
    Await(&status_, Duration{1});
    if (silent_) return Failure("the controller does not answer");
    return FromStatusDetails(status_.error_details())
        .value_or(Failure(
            "{}", status_.ok() ? "the controller closed the stream" : status_.error_message()));
  }

 private:
  void WriteNext() {
    writing_ = !unsent_.empty() && !closed_;
    if (!writing_) return;
    call_->Write(unsent_.front(), &unsent_);
    unsent_.pop_front();
  }

  // Keeps the writes going until the operation tagged `wanted` is done, and says if it succeeded.
  bool Await(void* wanted, Duration patience) {
    gpr_timespec deadline = gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                                         gpr_time_from_seconds(patience.count(), GPR_TIMESPAN));
    while (true) {
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::TIMEOUT) {
        silent_ = true;
        Cancel();
        deadline = gpr_inf_future(GPR_CLOCK_MONOTONIC);
      } else if (tag == wanted) {
        return ok;
      } else {
        const std::lock_guard lock(mutex_);
        closed_ = closed_ || !ok;
        WriteNext();
      }
    }
  }

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;
  bool silent_ = false;

  std::mutex mutex_;
  std::deque<grpc::ByteBuffer> unsent_;
  bool writing_ = true;
  bool closed_ = false;
};

struct Session {
  explicit Session(Fd socket) : stream(std::move(socket)) {}

  Stream stream;
  SecureLink link{SecureLink::Side::kNode};
};

class GrpcLink final : public ControllerLink {
 public:
  GrpcLink(Settings settings, Authenticator& authenticator, EventLoop& loop, EpochGuard guard,
           Handlers handlers)
      : authenticator_(authenticator),
        loop_(loop),
        handlers_(std::move(handlers)),
        guard_(std::move(guard)),
        settings_(std::move(settings)) {}

  ~GrpcLink() override {
    Interrupt([&] { stopping_ = true; });
    thread_.join();
  }

  void Send(const v1::NodeMessage& message) override {
    if (const std::shared_ptr<Session> session = registered_.lock()) {
      session->stream.Write(session->link.Seal(message.SerializeAsString()));
    }
  }

  void Redial(const Settings& settings) override {
    Interrupt([&] { settings_ = settings; });
  }

 private:
  void Interrupt(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    if (const std::shared_ptr<Session> session = current_.lock()) session->stream.Cancel();
    wake_.notify_all();
  }

  void KeepDialling() {
    Clock::time_point lost = Clock::now();
    std::map<std::string, std::string> last_complaints;
    std::unique_lock lock(mutex_);
    for (size_t turn = 0; !stopping_; ++turn) {
      const Settings settings = settings_;
      lock.unlock();
      welcomed_ = false;
      const std::span<const ControllerHost> hosts = settings.ControllersInUse();
      const ControllerHost& host = hosts[turn % hosts.size()];
      const std::string complaint = Converse(settings, host).ToString();
      if (welcomed_) {
        lost = Clock::now();
        last_complaints.clear();
      }
      lock.lock();
      if (!stopping_ && std::exchange(last_complaints[host.name], complaint) != complaint)
        log::Warning("no link to the controller on {}: {}", host.name, complaint);
      const auto outage = std::chrono::floor<milliseconds>(Clock::now() - lost);
      wake_.wait_for(lock, RedialPause(outage, RandomBytes(1)[0]), [&] { return stopping_; });
    }
  }

  // Returns why there is no stream any more.
  Refusal Converse(const Settings& settings, const ControllerHost& host) {
    ASSIGN_OR_RETURN(
        Fd socket,
        Dial({host.address, settings.slurmctld_port, tls::TrustOf(settings)}, kTimeToConnect));
    const auto session = std::make_shared<Session>(std::move(socket));
    {
      const std::lock_guard lock(mutex_);
      current_ = session;
      if (stopping_) session->stream.Cancel();
    }
    const Status fault = Listen(session, settings);
    if (!fault.ok()) session->stream.Cancel();
    const Refusal end = session->stream.Finish();
    return fault.ok() ? end : fault.refusal();
  }

  // Succeeds if the stream ends, and fails if this side has to end it.
  Status Listen(const std::shared_ptr<Session>& session, const Settings& settings) {
    std::vector<uid_t> trusted = {0, geteuid()};
    if (const std::optional<User> user = FindUser(settings.slurm_user))
      trusted.push_back(user->uid);
    ASSIGN_OR_RETURN(const v1::Frame greeting, session->link.Greet(authenticator_));
    session->stream.Write(greeting);
    // With another controller to go to, silence is not worth waiting out.
    const Duration slack =
        settings.ControllersInUse().size() > 1 ? kTimeToConnect : settings.message_timeout;
    const std::optional<v1::Frame> answer = session->stream.Read(slack);
    if (!answer) return {};
    RETURN_IF_REFUSED(session->link.Accept(*answer, authenticator_, trusted));
    loop_.Post([this, weak = std::weak_ptr(session)] {
      registered_ = weak;
      v1::NodeMessage message;
      *message.mutable_registration() = handlers_.registration();
      Send(message);
    });

    // A controller that every node greets at once may take a while to welcome each.
    Duration patience = settings.message_timeout + Minutes{1};
    while (std::optional<v1::Frame> frame = session->stream.Read(patience)) {
      ASSIGN_OR_RETURN(const std::string payload, session->link.Open(*std::move(frame)));
      v1::NodeOrder order;
      if (!order.ParseFromString(payload)) return Failure("the controller sent a malformed order");
      RETURN_IF_REFUSED(guard_.Admit(order));
      if (order.has_welcome()) {
        welcomed_ = true;
        const uint32_t ping = order.welcome().ping_seconds();
        patience = ping == 0 ? std::chrono::years{1} : 2 * Duration{ping} + slack;
      }
      loop_.Post([this, order = std::move(order)] { handlers_.obey(order); });
    }
    return {};
  }

  Authenticator& authenticator_;
  EventLoop& loop_;
  const Handlers handlers_;
  // The loop's.
  std::weak_ptr<Session> registered_;
  // The thread's.
  EpochGuard guard_;
  bool welcomed_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  Settings settings_;
  std::weak_ptr<Session> current_;
  bool stopping_ = false;

  std::thread thread_{[this] { KeepDialling(); }};
};

}  // namespace

std::unique_ptr<ControllerLink> ControllerLink::Start(const Settings& settings,
                                                      Authenticator& authenticator, EventLoop& loop,
                                                      EpochGuard guard, Handlers handlers) {
  // For good, or gRPC would stop and start its threads with every stream.
  grpc_init();
  return std::make_unique<GrpcLink>(settings, authenticator, loop, std::move(guard),
                                    std::move(handlers));
}

}  // namespace sluice::node
