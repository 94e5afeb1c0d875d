#include "noded/controller_link.h"

#include <unistd.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "common/base/users.h"
#include "common/daemon/log.h"
#include "common/http2/stream.h"
#include "common/link/secure_link.h"
#include "noded/dial.h"

namespace sluice::node {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr Duration kTimeToConnect{3};

// One call of NodeLink.Connect.
struct Session {
  explicit Session(Fd socket) : stream(std::move(socket), {"controller", kNodeLinkMethod}) {}

  void Write(const v1::Frame& frame) { stream.Write(frame.SerializeAsString()); }

  Result<v1::Frame> Read(Duration patience) {
    if (const std::optional<std::string> bytes = stream.Read(patience)) {
      if (v1::Frame frame; frame.ParseFromString(*bytes)) return frame;
      return Failure("the controller sent a malformed frame");
    }
    const Status outcome = stream.Outcome();
    if (outcome.ok()) return Failure("the controller closed the stream");
    if (outcome.refusal().error() == Error::kTimedOut)
      return Failure("the controller does not answer");
    return outcome.refusal();
  }

  http2::Stream stream;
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
      session->Write(session->link.Seal(message.SerializeAsString()));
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
    return Listen(session, settings);
  }

  Refusal Listen(const std::shared_ptr<Session>& session, const Settings& settings) {
    std::vector<uid_t> trusted = {0, geteuid()};
    if (const std::optional<User> user = FindUser(settings.slurm_user))
      trusted.push_back(user->uid);
    ASSIGN_OR_RETURN(const v1::Frame greeting, session->link.Greet(authenticator_));
    session->Write(greeting);
    // With another controller to go to, silence is not worth waiting out.
    const Duration slack =
        settings.ControllersInUse().size() > 1 ? kTimeToConnect : settings.message_timeout;
    ASSIGN_OR_RETURN(const v1::Frame answer, session->Read(slack));
    RETURN_IF_REFUSED(session->link.Accept(answer, authenticator_, trusted));
    loop_.Post([this, weak = std::weak_ptr(session)] {
      registered_ = weak;
      v1::NodeMessage message;
      *message.mutable_registration() = handlers_.registration();
      Send(message);
    });

    // A controller that every node greets at once may take a while to welcome each.
    Duration patience = settings.message_timeout + Minutes{1};
    while (true) {
      ASSIGN_OR_RETURN(v1::Frame frame, session->Read(patience));
      ASSIGN_OR_RETURN(const std::string payload, session->link.Open(std::move(frame)));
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
  return std::make_unique<GrpcLink>(settings, authenticator, loop, std::move(guard),
                                    std::move(handlers));
}

}  // namespace sluice::node
