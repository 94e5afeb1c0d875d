#include "tests/bench/load/fleet.h"

#include <unistd.h>

#include <map>

#include "common/link/secure_link.h"
#include "tests/bench/load/line.h"

namespace sluice::bench {

class Fleet::Node {
 public:
  Node(Fleet& fleet, std::string name) : fleet_(fleet), name_(std::move(name)) { Dial(); }

  void End(uint32_t job) {
    v1::AttemptReport& report = attempts_.at(job);
    report.set_phase(v1::AttemptReport::PHASE_CLEAN);
    report.mutable_exit();
    if (!is_registered_) return;
    v1::NodeMessage message;
    *message.mutable_report() = report;
    Send(message);
    line_->Flush();
  }

 private:
  void Redial() {
    line_.reset();
    if (std::exchange(is_registered_, false)) --fleet_.registered_;
    fleet_.loop_.After(std::chrono::seconds{2}, [this] { Dial(); });
  }

  void Dial() {
    Result<Fd> socket = node::Dial(fleet_.route_, Duration{3});
    if (!socket.ok()) return Redial();
    line_.emplace(fleet_.loop_, *std::move(socket), [this](const Status&) { Redial(); });
    link_.emplace(SecureLink::Side::kNode);
    is_greeted_ = false;
    const Result<v1::Frame> greeting = link_->Greet(fleet_.authenticator_);
    INVARIANT(greeting.ok());
    http2::Exchange exchange{.sink = std::bind_front(&Node::Hear, this), .stays_open = true};
    http2::AppendMessage(greeting->SerializeAsString(), exchange.outgoing);
    line_->Call({"controller", kNodeLinkMethod}, std::move(exchange));
  }

  bool Hear(std::string_view bytes) {
    v1::Frame frame;
    INVARIANT(frame.ParseFromString(std::string(bytes)));
    if (std::exchange(is_greeted_, true)) {
      const Result<std::string> payload = link_->Open(std::move(frame));
      v1::NodeOrder order;
      INVARIANT(payload.ok() && order.ParseFromString(*payload));
      Obey(order);
      return true;
    }
    const uid_t trusted[] = {geteuid()};
    INVARIANT(link_->Accept(frame, fleet_.authenticator_, trusted).ok());
    v1::NodeMessage message;
    v1::Registration& registration = *message.mutable_registration();
    registration.set_node(name_);
    registration.set_incarnation("first");
    for (const auto& [job, report] : attempts_) *registration.add_attempts() = report;
    Send(message);
    return true;
  }

  void Obey(const v1::NodeOrder& order) {
    const uint32_t job = order.attempt().job_id();
    if (order.has_welcome()) {
      store_id_ = order.welcome().store_id();
      is_registered_ = true;
      ++fleet_.registered_;
    } else if (order.has_ping()) {
      v1::NodeMessage message;
      message.mutable_load();
      Send(message);
    } else if (order.has_launch() && !attempts_.contains(job)) {
      v1::AttemptReport& report = attempts_[job];
      *report.mutable_attempt() = order.attempt();
      report.set_store_id(store_id_);
      fleet_.running_.emplace_back(this, job);
      ++fleet_.started_;
    } else if (order.has_forget()) {
      fleet_.finished_ += attempts_.erase(job);
    }
  }

  void Send(const v1::NodeMessage& message) {
    line_->Write(link_->Seal(message.SerializeAsString()).SerializeAsString());
  }

  Fleet& fleet_;
  const std::string name_;
  std::optional<Line> line_;
  std::optional<SecureLink> link_;
  bool is_greeted_ = false;
  bool is_registered_ = false;
  std::string store_id_;
  std::map<uint32_t, v1::AttemptReport> attempts_;
};

Fleet::Fleet(node::EventLoop& loop, node::Route route, Authenticator& authenticator)
    : loop_(loop), route_(std::move(route)), authenticator_(authenticator) {}

Fleet::~Fleet() = default;

void Fleet::Grow(size_t count) {
  for (; count > 0; --count)
    nodes_.push_back(std::make_unique<Node>(*this, fmt::format("e{}", nodes_.size() + 1)));
}

void Fleet::EndJobs(size_t count) {
  for (; count > 0 && !running_.empty(); --count, running_.pop_front())
    running_.front().first->End(running_.front().second);
}

}  // namespace sluice::bench
