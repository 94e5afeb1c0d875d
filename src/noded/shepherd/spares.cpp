#include "noded/shepherd/spares.h"

#include "common/base/unix_socket.h"

namespace sluice::node {
namespace {

constexpr size_t kMostSpares = 64;
constexpr std::chrono::seconds kWaitForWork{2};

// Both are invalid if this fails, and then all that uses them does.
void Pair(Fd& one, Fd& other, int flags) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0, ends);
  one.Reset(ends[0]);
  other.Reset(ends[1]);
}

}  // namespace

Spares::Spares() { Pair(desk_, door_, SOCK_NONBLOCK); }

Span Spares::Watch(Poller& poller) {
  const Clock::time_point now = Clock::now();
  while (!waiting_.empty() && waiting_.front().expiry <= now) waiting_.pop_front();
  poller.Add(desk_.get(), POLLIN, [this] { Enlist(); });
  return waiting_.empty() ? kForever : waiting_.front().expiry - now;
}

void Spares::Enlist() {
  Fd line;
  if (ReceivePacket(desk_.get(), &line) && waiting_.size() < kMostSpares)
    waiting_.push_back({std::move(line), Clock::now() + kWaitForWork});
}

bool Spares::Employ(const std::string& birth, const Fd& listener) {
  while (!waiting_.empty()) {
    const Fd line = std::move(waiting_.back().line);
    waiting_.pop_back();
    if (SendPacket(line.get(), birth, listener.get())) return true;
  }
  return false;
}

void Spares::Dismiss() {
  Leave();
  door_.Reset();
}

void Spares::Leave() {
  waiting_.clear();
  desk_.Reset();
}

std::optional<std::string> Spares::Await(Fd& listener) const {
  Fd ours;
  Fd theirs;
  Pair(ours, theirs, 0);
  if (!SendPacket(door_.get(), "spare", theirs.get())) return std::nullopt;
  theirs.Reset();
  return ReceivePacket(ours.get(), &listener);
}

}  // namespace sluice::node
