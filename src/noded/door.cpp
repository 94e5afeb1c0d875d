#include "noded/door.h"

#include <endian.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "common/base/peer_address.h"
#include "common/daemon/log.h"
#include "noded/wire/refusal.h"

namespace sluice::node {
namespace {

// Well above the largest environment that execve(2) takes.
constexpr size_t kMaxHello = size_t{16} << 20;
constexpr size_t kMaxBytes = 3 * kMaxHello;
constexpr size_t kMaxArrivals = 256;
constexpr std::chrono::seconds kPatience{20};
constexpr std::chrono::milliseconds kAcceptPause{20};

Refusal Crowded() { return Refusal(Error::kNodesBusy).Hint("too many connections are waiting"); }

}  // namespace

Door::Door(EventLoop& loop, Fd listener, Authenticator& authenticator, const std::string& node,
           Host host, TlsPorter* tls)
    : loop_(loop),
      listener_(std::move(listener)),
      authenticator_(authenticator),
      method_("/sluice.node.StepLink/" + node),
      host_(std::move(host)),
      tls_(tls) {
  WatchListener();
}

Door::~Door() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

void Door::WatchListener() {
  loop_.Watch(listener_.get(), [this] { Accept(); });
}

void Door::PauseListener() {
  loop_.Unwatch(listener_.get());
  loop_.After(kAcceptPause, [this] { WatchListener(); });
}

void Door::Accept() {
  if (arrivals_.size() >= kMaxArrivals && !DismissSilent()) return PauseListener();
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket.valid()) {
    // Out of descriptors, say. The connection stays in the queue, and would spin the loop.
    if (errno != EAGAIN && errno != ECONNABORTED) PauseListener();
    return;
  }
  if (tls_ != nullptr) {
    Result<Fd> plain = tls_->Unwrap(socket);
    if (!plain.ok()) {
      log::Error("{}", plain.refusal().ToString());
      return PauseListener();
    }
    socket = *std::move(plain);
  }
  const uint64_t id = ++last_id_;
  loop_.Watch(socket.get(), [this, id] { Read(id); });
  arrivals_.emplace(id, Arrival{{std::move(socket)},
                                FrameReader(kMaxHello),
                                std::chrono::steady_clock::now() + kPatience});
  if (!sweeping_) Sweep();
  Read(id);
}

void Door::Read(uint64_t id) {
  Arrival& arrival = arrivals_.at(id);
  const int socket = arrival.guest.socket.get();
  // A Hello counts with the length that it announces, which a real caller sends in one piece.
  if (uint32_t length = 0; arrival.bytes == 0) {
    const ssize_t count = recv(socket, &length, sizeof length, MSG_PEEK | MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    if (count != sizeof length) return Dismiss(id, {});
    if (be32toh(length) > kMaxHello)
      return Dismiss(id, Refusal(Error::kInvalidRequest).Hint("the request is too large"));
    bytes_ += arrival.bytes = sizeof length + be32toh(length);
  }
  if (!arrival.reader.FillOne(socket)) return Dismiss(id, {});
  if (const std::optional<std::string_view> frame = arrival.reader.Next()) {
    Hello hello;
    if (!hello.ParseFromArray(frame->begin(), static_cast<int>(frame->size())))
      return Dismiss(id, Refusal(Error::kInvalidRequest));
    loop_.Unwatch(socket);
    arrival.reader = FrameReader();
    arrival.stage = Arrival::Stage::kProving;
    const std::lock_guard lock(mutex_);
    unproved_[id] = std::move(hello);
    wake_.notify_one();
  }
  MakeRoom();
}

// A real caller says its Hello at once. A crowd of those is left to wait in the kernel's queue.
bool Door::DismissSilent() {
  const auto silent = [](const auto& entry) {
    return entry.second.stage == Arrival::Stage::kReading;
  };
  if (std::cmp_less(std::ranges::count_if(arrivals_, silent), kMaxArrivals / 2)) return false;
  Dismiss(std::ranges::find_if(arrivals_, silent)->first, Crowded());
  return true;
}

void Door::MakeRoom() {
  while (bytes_ > kMaxBytes) {
    const auto held = [](const auto& entry) { return entry.second.bytes; };
    Dismiss(std::ranges::max_element(arrivals_, {}, held)->first, Crowded());
  }
}

void Door::Sweep() {
  while (!arrivals_.empty() &&
         arrivals_.begin()->second.deadline < std::chrono::steady_clock::now()) {
    const bool waiting = arrivals_.begin()->second.stage == Arrival::Stage::kWaiting;
    Refusal late(Error::kTimedOut);
    Dismiss(
        arrivals_.begin()->first,
        waiting ? std::move(late).Hint("the controller has not told the node of the job") : late);
  }
  sweeping_ = !arrivals_.empty();
  if (sweeping_) loop_.After(std::chrono::seconds{1}, [this] { Sweep(); });
}

void Door::KeepProving() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || !unproved_.empty(); });
    if (stopping_) return;
    const auto next = unproved_.extract(unproved_.begin());
    lock.unlock();
    const Hello& hello = next.mapped();
    Result<Identity> identity = authenticator_.Verify(hello.credential(), method_, hello.visit());
    Visit visit;
    if (identity.ok() && !visit.ParseFromString(hello.visit()))
      identity = Refusal(Error::kInvalidRequest);
    loop_.Post([this, id = next.key(), identity, visit = std::move(visit)]() mutable {
      Proved(id, identity, std::move(visit));
    });
    lock.lock();
  }
}

void Door::Proved(uint64_t id, const Result<Identity>& identity, Visit visit) {
  const auto found = arrivals_.find(id);
  if (found == arrivals_.end()) return;
  if (!identity.ok()) return Dismiss(id, identity.refusal());
  Arrival& arrival = found->second;
  arrival.guest.uid = identity->uid;
  arrival.guest.visit = std::move(visit);
  arrival.stage = Arrival::Stage::kWaiting;
  Present(id);
}

void Door::Retry() {
  for (const auto& [id, arrival] : arrivals_) {
    if (arrival.stage == Arrival::Stage::kWaiting) loop_.Post([this, each = id] { Present(each); });
  }
}

void Door::Present(uint64_t id) {
  const auto found = arrivals_.find(id);
  if (found == arrivals_.end()) return;
  if (const std::optional<Status> outcome = host_(found->second.guest)) Dismiss(id, *outcome);
}

void Door::Dismiss(uint64_t id, const Status& outcome) {
  const auto entry = arrivals_.extract(id);
  if (!entry) return;
  const Arrival& arrival = entry.mapped();
  const int socket = arrival.guest.socket.get();
  bytes_ -= arrival.bytes;
  if (arrival.stage == Arrival::Stage::kReading) loop_.Unwatch(socket);
  if (arrival.stage == Arrival::Stage::kProving) {
    const std::lock_guard lock(mutex_);
    unproved_.erase(id);
  }
  if (outcome.ok()) return;
  // Only for a user of the cluster, so that a stranger cannot fill the log.
  if (arrival.stage == Arrival::Stage::kWaiting) {
    log::Info("refused uid {} at {}: {}", arrival.guest.uid, PeerAddress(socket),
              outcome.refusal().ToString());
  }
  TurnAway(socket, outcome.refusal());
}

}  // namespace sluice::node
