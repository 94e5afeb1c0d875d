#include "cli/steps/node_links.h"

#include <netdb.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "common/base/tcp.h"
#include "common/tls/relay.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::milliseconds kRedialPause{50};
constexpr Duration kCheckInterval{2};
constexpr int kMessagesPerTurn = 16;
constexpr rlim_t kOtherDescriptors = 64;

void MakeRoomForSockets(size_t count) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + kOtherDescriptors) return;
  limit.rlim_cur = std::min(limit.rlim_max, count + kOtherDescriptors);
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::shared_ptr<const std::string> FrameOf(const node::ToNode& message) {
  return std::make_shared<const std::string>(Framed(message.SerializeAsString()));
}

}  // namespace

NodeLinks::NodeLinks(std::span<const v1::Access> accesses, Client& client, Purpose purpose,
                     Receiver receiver)
    : client_(client),
      settings_(**client.settings()),
      purpose_(std::move(purpose)),
      receiver_(std::move(receiver)),
      give_up_(Now() + settings_.message_timeout),
      next_check_(Now() + kCheckInterval) {
  for (const v1::Access& access : accesses) open_count_ += access.doors().size();
  links_ = std::vector<Link>(open_count_);
  auto link = links_.begin();
  for (const v1::Access& access : accesses) {
    for (const v1::Access::Door& door : access.doors()) {
      link->access = &access;
      (link++)->door = &door;
    }
  }
  MakeRoomForSockets(links_.size() * (settings_.tls ? 3 : 1));
}

void NodeLinks::Send(const node::ToNode& message, const std::function<bool(size_t link)>& to) {
  const auto frame = FrameOf(message);
  for (size_t index = 0; index < links_.size(); ++index) {
    if (!to || to(index)) Put(links_[index], frame);
  }
}

void NodeLinks::SendTo(size_t link, const node::ToNode& message) {
  if (link < links_.size()) Put(links_[link], FrameOf(message));
}

void NodeLinks::Put(Link& link, const std::shared_ptr<const std::string>& frame) {
  if (link.state == State::kOpen) {
    link.untouched = false;
    link.writer.PutFramed(frame);
    // A peer that has gone may have said why, which reading finds out.
    if (!link.writer.Flush(link.socket.get())) link.writer = {};
  } else if (link.state != State::kClosed) {
    link.held.push_back(frame);
    link.held_bytes += frame->size();
  }
}

size_t NodeLinks::backlog() const {
  size_t most = 0;
  for (const Link& link : links_) most = std::max(most, link.held_bytes + link.writer.backlog());
  return most;
}

void NodeLinks::Close(size_t link) {
  if (!is_open(link)) return;
  --open_count_;
  links_[link] = {
      .access = links_[link].access, .door = links_[link].door, .state = State::kClosed};
}

void NodeLinks::Pump(std::span<pollfd> others, Instant deadline,
                     const std::function<bool()>& has_room) {
  const Instant now = Now();
  const size_t open_before = open_count_;
  const bool reads = !has_room || has_room();
  std::vector<pollfd> entries(links_.size(), {.fd = -1});
  for (size_t index = 0; index < links_.size(); ++index) {
    deadline = std::min(deadline, Tend(index, now));
    const Link& link = links_[index];
    const bool writes = link.state == State::kDialling || link.writer.backlog() > 0;
    const auto events = static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
    if (events != 0) entries[index] = {.fd = link.socket.get(), .events = events};
  }
  if (now >= next_check_) next_check_ = now + kCheckInterval;
  entries.insert(entries.end(), others.begin(), others.end());
  PollUntil(entries, open_count_ < open_before ? now : std::min(deadline, next_check_));
  std::ranges::copy(std::span(entries).last(others.size()), others.begin());

  const size_t first = next_reader_;
  for (size_t turn = 0; turn < links_.size(); ++turn) {
    const size_t index = (first + turn) % links_.size();
    Link& link = links_[index];
    if (entries[index].revents == 0) continue;
    if (link.state == State::kDialling) {
      Greet(index);
    } else if (link.state == State::kOpen) {
      if (!link.writer.Flush(link.socket.get())) link.writer = {};
      if (entries[index].revents != POLLOUT) Read(index, has_room);
    }
  }
}

Instant NodeLinks::Tend(size_t index, Instant now) {
  const Link& link = links_[index];
  if (link.state == State::kWaiting && now >= link.next_dial) {
    Dial(index);
  } else if (link.state == State::kDialling && now >= give_up_) {
    // It may only look so, if the other links have taken that long.
    pollfd entry{.fd = link.socket.get(), .events = POLLOUT};
    if (poll(&entry, 1, 0) == 0) Break(index, std::strerror(ETIMEDOUT));
  } else if (link.state == State::kOpen && now >= next_check_ &&
             PeerHasVanished(link.socket.get(), settings_.slurmd_timeout)) {
    Break(index, "the node does not answer");
  }
  if (link.state == State::kWaiting) return link.next_dial;
  return link.state == State::kDialling ? give_up_ : kNever;
}

void NodeLinks::Dial(size_t index) {
  Link& link = links_[index];
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(link.door->address().c_str(),
                                    std::to_string(link.door->port()).c_str(), &hints, &found)) {
    return Break(index, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::vector<const addrinfo*> addresses;
  for (; found != nullptr; found = found->ai_next) addresses.push_back(found);
  const addrinfo& address = *addresses[link.dials++ % addresses.size()];
  link.socket.Reset(socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!link.socket.valid() ||
      (connect(link.socket.get(), address.ai_addr, address.ai_addrlen) != 0 &&
       errno != EINPROGRESS)) {
    return Break(index, std::strerror(errno));
  }
  link.state = State::kDialling;
}

void NodeLinks::Greet(size_t index) {
  Link& link = links_[index];
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(link.socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return Break(index, std::strerror(error));
  WatchPeer(link.socket.get(), settings_.slurmd_timeout);
  if (const std::optional<tls::Trust> trust = tls::TrustOf(settings_)) {
    Result<tls::Tunnel> tunnel =
        tls::Begin(*trust, std::move(link.socket), link.door->address(), settings_.slurmd_timeout);
    if (!tunnel.ok()) return Fail(index, tunnel.refusal());
    link.socket = std::move(tunnel->plain);
    link.handshake = std::move(tunnel->handshake);
  }

  node::Visit visit;
  visit.set_ticket(link.access->ticket());
  visit.set_signature(link.access->signature());
  if (purpose_) purpose_(index, visit);
  node::Hello hello;
  hello.set_visit(visit.SerializeAsString());
  const auto credential = client_.Sign("/sluice.node.StepLink/" + node(index), hello.visit());
  if (!credential.ok()) return Fail(index, credential.refusal());
  hello.set_credential(*credential);
  link.state = State::kOpen;
  link.writer.Put(hello.SerializeAsString());
  if (!link.writer.Flush(link.socket.get())) return Break(index, std::strerror(errno));
  link.held_bytes = 0;
  for (const auto& frame : std::exchange(link.held, {})) Put(link, frame);
}

void NodeLinks::Read(size_t index, const std::function<bool()>& has_room) {
  Link& link = links_[index];
  for (int count = 0; count < kMessagesPerTurn && link.state == State::kOpen; ++count) {
    if (has_room && !has_room()) return;
    next_reader_ = index + 1;
    FrameReader& reader = link.reader ? *link.reader : link.reader.emplace();
    if (!reader.FillOne(link.socket.get())) return Break(index, "the connection was lost");
    const auto bytes = reader.Next();
    if (!bytes) return;
    link.untouched = false;
    node::FromNode message;
    if (!message.ParseFromArray(bytes->data(), static_cast<int>(bytes->size()))) {
      return Break(index, "the node's message cannot be read");
    }
    link.reader.reset();
    if (message.has_done() || message.has_refused()) Close(index);
    receiver_(index, message);
  }
}

void NodeLinks::Break(size_t index, std::string_view reason) {
  Link& link = links_[index];
  if (link.handshake.valid() && link.handshake.wait_for(Duration{0}) == std::future_status::ready) {
    const Status shaken = link.handshake.get();
    if (!shaken.ok() && shaken.refusal().error() != Error::kUnreachable)
      return Fail(index, shaken.refusal());
  }
  link.next_dial = Now() + (link.dials == 1 ? std::chrono::milliseconds{1} : kRedialPause);
  if (!link.untouched || link.next_dial >= give_up_) {
    return Fail(index, Refusal(Error::kUnreachable, std::string(reason)));
  }
  link.state = State::kWaiting;
  link.socket.Reset();
  link.writer = {};
  link.reader.reset();
}

void NodeLinks::Fail(size_t index, const Refusal& refusal) {
  Close(index);
  node::FromNode message;
  message.mutable_refused()->set_error(std::string(Describe(refusal.error()).name));
  message.mutable_refused()->set_message(refusal.message());
  receiver_(index, message);
}

bool IsLost(const node::FromNode::Refused& refused) {
  return refused.error() == Describe(Error::kUnreachable).name;
}

std::string Explain(const node::FromNode::Refused& refused) {
  if (!refused.message().empty()) return refused.message();
  if (refused.system_error() != 0) return std::strerror(refused.system_error());
  return std::string(Describe(ErrorNamed(refused.error())).message);
}

Result<std::vector<v1::Access>> Reach(v1::Ticket::Purpose purpose, const v1::JobRef& job,
                                      const std::string& step, Client& client) {
  v1::ReachRequest request;
  request.set_purpose(purpose);
  *request.mutable_step()->mutable_job() = job;
  request.mutable_step()->set_step(step);
  ASSIGN_OR_RETURN(const v1::AccessList list, client.Call(kReach, request));
  return std::vector<v1::Access>(list.items().begin(), list.items().end());
}

}  // namespace sluice::cli
