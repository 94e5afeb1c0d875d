#include "common/tls/relay.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <csignal>
#include <map>
#include <set>
#include <span>

#include "common/base/peer_address.h"
#include "common/tls/pump.h"

namespace sluice::tls {
namespace {

constexpr std::chrono::milliseconds kSweepPeriod{2000};
// For a connection that waits as long as a job runs.
constexpr Duration kLongPatience{150};

struct Clients {
  std::mutex mutex;
  std::unique_ptr<Relay> relay;
  std::map<Trust, Context> contexts;
};

bool Watch(const Fd& poller, int socket, Pump* pump) {
  epoll_event wish{EPOLLIN | EPOLLOUT | EPOLLET, {pump}};
  return epoll_ctl(poller.get(), EPOLL_CTL_ADD, socket, &wish) == 0;
}

}  // namespace

Result<Ends> EndsFor(const Fd& outer) {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0)
    return SystemFailure("socketpair");
  Ends ends{Fd(pair[0]), Fd(pair[1])};
  StandIn(ends.inner.get(), PeerAddress(outer.get()));
  return ends;
}

Result<std::unique_ptr<Relay>> Relay::Start() {
  Fd poller(epoll_create1(EPOLL_CLOEXEC));
  Fd bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!Watch(poller, bell.get(), nullptr)) return SystemFailure("epoll");
  return std::make_unique<Relay>(std::move(poller), std::move(bell));
}

Relay::Relay(Fd poller, Fd bell) : poller_(std::move(poller)), bell_(std::move(bell)) {
  // The process's signals are for its other threads, and OpenSSL's writes raise SIGPIPE.
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &former);
  thread_ = std::thread([this] { Run(); });
  pthread_sigmask(SIG_SETMASK, &former, nullptr);
}

Relay::~Relay() {
  stopping_ = true;
  eventfd_write(bell_.get(), 1);
  thread_.join();
}

Result<std::future<Status>> Relay::Carry(const Context& context, Fd outer, Fd inner,
                                         Duration patience, const std::string& host) {
  ASSIGN_OR_RETURN(Session session, context.NewSession(outer.get(), host));
  auto pump =
      std::make_unique<Pump>(std::move(outer), std::move(inner), std::move(session), patience);
  std::future<Status> handshake = pump->Handshake();
  const std::lock_guard lock(mutex_);
  ++count_;
  arrivals_.push_back(std::move(pump));
  eventfd_write(bell_.get(), 1);
  return handshake;
}

void Relay::AwaitIdle() const {
  for (size_t left = 0; (left = count_) != 0;) count_.wait(left);
}

void Relay::Run() {
  std::map<Pump*, std::unique_ptr<Pump>> pumps;
  std::set<Pump*> due;
  const auto drop = [&](Pump* pump) {
    // Closing is not enough while a child of this process has yet to exec.
    for (const int socket : {pump->outer(), pump->inner()})
      epoll_ctl(poller_.get(), EPOLL_CTL_DEL, socket, nullptr);
    due.erase(pump);
    pumps.erase(pump);
    if (--count_ == 0) count_.notify_all();
  };
  for (Pump::Clock::time_point next_sweep; !stopping_;) {
    epoll_event events[64];
    const int count = epoll_wait(poller_.get(), events, std::size(events),
                                 due.empty() ? static_cast<int>(kSweepPeriod.count()) : 0);
    for (const epoll_event& event : std::span(events, std::max(count, 0)))
      due.insert(static_cast<Pump*>(event.data.ptr));
    if (due.erase(nullptr) != 0) {
      const std::lock_guard lock(mutex_);
      for (std::unique_ptr<Pump>& arrival : std::exchange(arrivals_, {})) {
        Pump* const pump = arrival.get();
        pumps[pump] = std::move(arrival);
        if (!Watch(poller_, pump->outer(), pump) || !Watch(poller_, pump->inner(), pump))
          drop(pump);
      }
    }
    for (Pump* const pump : std::exchange(due, {})) {
      const Pump::Next next = pump->Work();
      if (next == Pump::Next::kAgain) due.insert(pump);
      if (next == Pump::Next::kOver) drop(pump);
    }
    const Pump::Clock::time_point now = Pump::Clock::now();
    if (now < next_sweep) continue;
    next_sweep = now + kSweepPeriod;
    for (auto each = pumps.begin(); each != pumps.end();) {
      if (Pump* const pump = (each++)->first; pump->IsHopeless(now)) drop(pump);
    }
  }
}

Result<Tunnel> Begin(const Trust& trust, Fd outer, const std::string& host, Duration patience) {
  static Clients& clients = *new Clients;
  const std::lock_guard lock(clients.mutex);
  if (!clients.contexts.contains(trust)) {
    ASSIGN_OR_RETURN(Context context, Context::ForClient(trust));
    clients.contexts.emplace(trust, std::move(context));
  }
  if (!clients.relay) {
    ASSIGN_OR_RETURN(clients.relay, Relay::Start());
  }
  ASSIGN_OR_RETURN(Ends ends, EndsFor(outer));
  ASSIGN_OR_RETURN(std::future<Status> handshake,
                   clients.relay->Carry(clients.contexts.at(trust), std::move(outer),
                                        std::move(ends.inner), patience, host));
  return Tunnel{std::move(ends.plain), std::move(handshake)};
}

Result<Fd> Secure(const Trust& trust, Fd outer, const std::string& host,
                  std::chrono::milliseconds time_to_answer) {
  ASSIGN_OR_RETURN(Tunnel tunnel, Begin(trust, std::move(outer), host, kLongPatience));
  if (tunnel.handshake.wait_for(time_to_answer) != std::future_status::ready)
    return Refusal(Error::kUnreachable).Hint("{} does not answer", host);
  RETURN_IF_REFUSED(tunnel.handshake.get());
  return std::move(tunnel.plain);
}

}  // namespace sluice::tls
