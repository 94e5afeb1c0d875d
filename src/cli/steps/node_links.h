// A command's connections to nodes, as sluice/node/step_link.proto describes them.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/client/client.h"
#include "cli/steps/events.h"
#include "common/base/frames.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::cli {

// A link is known by its place among the doors of all the accesses. All are dialled at once, and a
// node that does not answer is tried for MessageTimeout.
class NodeLinks {
 public:
  // Fills in the kind of a link's Visit, when it is about to be sent.
  using Purpose = std::function<void(size_t link, node::Visit& visit)>;
  // A link's last message is `done` or `refused`. A link that fails gets a `refused` for which
  // IsLost holds.
  using Receiver = std::function<void(size_t link, node::FromNode& message)>;

  // `client` has its settings, and it and `accesses` outlive the links.
  NodeLinks(std::span<const v1::Access> accesses, Client& client, Purpose purpose,
            Receiver receiver);

  size_t size() const { return links_.size(); }
  const std::string& node(size_t link) const { return links_[link].door->node(); }
  bool is_open(size_t link) const { return links_[link].state != State::kClosed; }
  size_t open_count() const { return open_count_; }

  // Sends nothing to a link that is closed.
  void Send(const node::ToNode& message, const std::function<bool(size_t link)>& to = nullptr);
  void SendTo(size_t link, const node::ToNode& message);
  // The most bytes that one link has yet to send.
  size_t backlog() const;

  void Close(size_t link);

  // Waits for the links, `others` or the deadline, and does what the links are ready for. It reads
  // only while `has_room` holds.
  void Pump(std::span<pollfd> others = {}, Instant deadline = kNever,
            const std::function<bool()>& has_room = nullptr);

 private:
  enum class State : uint8_t { kWaiting, kDialling, kOpen, kClosed };

  struct Link {
    const v1::Access* access = nullptr;
    const v1::Access::Door* door = nullptr;
    State state = State::kWaiting;
    Fd socket;
    // With TLS.
    std::future<Status> handshake;
    Instant next_dial;
    size_t dials = 0;
    // Nothing but the Hello has gone either way, so dialling again loses nothing.
    bool untouched = true;
    std::vector<std::shared_ptr<const std::string>> held;
    size_t held_bytes = 0;
    FrameWriter writer;
    // Only while a message is coming, so that a thousand links do not each keep room for one.
    std::optional<FrameReader> reader;
  };

  static void Put(Link& link, const std::shared_ptr<const std::string>& frame);
  // Returns when the link next has something to do by the clock.
  Instant Tend(size_t index, Instant now);
  void Dial(size_t index);
  void Greet(size_t index);
  void Read(size_t index, const std::function<bool()>& has_room);
  void Break(size_t index, std::string_view reason);
  void Fail(size_t index, const Refusal& refusal);

  Client& client_;
  const Settings& settings_;
  Purpose purpose_;
  Receiver receiver_;
  std::vector<Link> links_;
  size_t open_count_ = 0;
  // Where the next round of reading begins, so that no node is starved by a slow reader.
  size_t next_reader_ = 0;
  Instant give_up_;
  Instant next_check_;
};

bool IsLost(const node::FromNode::Refused& refused);
std::string Explain(const node::FromNode::Refused& refused);

Result<std::vector<v1::Access>> Reach(v1::Ticket::Purpose purpose, const v1::JobRef& job,
                                      const std::string& step, Client& client);

}  // namespace sluice::cli
