#include "ctld/rpc/node_session.h"

#include "common/daemon/log.h"
#include "common/link/secure_link.h"
#include "ctld/core/node_link.h"
#include "ctld/rpc/site_config.h"

namespace sluice::rpc {
namespace {

template <typename Message>
Result<Message> Parse(const std::string& bytes) {
  Message message;
  if (!message.ParseFromString(bytes)) return Failure("malformed {}", message.GetTypeName());
  return message;
}

class NodeSession final : public NodeChannel, public std::enable_shared_from_this<NodeSession> {
 public:
  NodeSession(Backend& backend, CallPtr call) : backend_(backend), call_(std::move(call)) {}

  void Begin() {
    call_->Read([self = shared_from_this()](std::optional<std::string> bytes) {
      if (!bytes) return self->call_->Finish({});
      self->backend_.workers.Post([self, bytes = *std::move(bytes)] {
        if (Status greeted = self->Greet(bytes); !greeted.ok()) self->Reject(greeted.refusal());
      });
    });
  }

  void Send(const v1::NodeOrder& order) override {
    if (!backend_.leads()) return Close(Refusal(Error::kStandby));
    // Messages that follow each other are read as one.
    v1::NodeOrder more;
    more.set_epoch(backend_.epoch);
    if (order.has_welcome()) {
      more.mutable_welcome()->set_epoch(backend_.epoch);
      more.mutable_welcome()->set_ticket_key(backend_.signing_key.PublicKey());
    }
    std::string payload = order.SerializeAsString();
    more.AppendToString(&payload);
    call_->Write(link_.Seal(std::move(payload)).SerializeAsString(), {});
  }

  void Close(Refusal why) override { call_->Finish(std::move(why)); }

 private:
  void Reject(const Refusal& why) {
    log::Warning("refused the node daemon at {}: {}", call_->peer(), why.ToString());
    Close(why);
  }

  Status Greet(const std::string& bytes) {
    ASSIGN_OR_RETURN(const v1::Frame greeting, Parse<v1::Frame>(bytes));
    RETURN_IF_REFUSED(link_.Accept(greeting, backend_.authenticator, backend_.node_users));
    ASSIGN_OR_RETURN(const v1::Frame answer, link_.Greet(backend_.authenticator));
    call_->Write(answer.SerializeAsString(), {});
    Listen();
    return {};
  }

  void Listen() {
    call_->Read([self = shared_from_this()](const std::optional<std::string>& bytes) {
      const Status heard = bytes ? self->Hear(*bytes) : Status{};
      if (bytes && heard.ok()) return self->Listen();
      heard.ok() ? self->call_->Finish({}) : self->Reject(heard.refusal());
      self->backend_.engine.Post([self](Turn& turn) { self->Leave(turn); });
    });
  }

  Status Hear(const std::string& bytes) {
    ASSIGN_OR_RETURN(v1::Frame frame, Parse<v1::Frame>(bytes));
    ASSIGN_OR_RETURN(const std::string payload, link_.Open(std::move(frame)));
    ASSIGN_OR_RETURN(v1::NodeMessage message, Parse<v1::NodeMessage>(payload));
    backend_.engine.Post([self = shared_from_this(), message = std::move(message)](Turn& turn) {
      self->Act(turn, message);
    });
    return {};
  }

  void Act(Turn& turn, const v1::NodeMessage& message) {
    if (turn.IsAttached(node_, *this)) return core::Receive(turn.state(), node_, message);
    // What a stream says after it was replaced or hung up on is repeated on the next one.
    if (!node_.empty() || !message.has_registration()) return;
    node_ = message.registration().node();
    const Status joined = backend_.config.Join(turn.state(), message.registration(), call_->peer());
    if (!joined.ok()) return Reject(joined.refusal());
    turn.Attach(node_, shared_from_this());
    if (const Status known = core::Register(turn.state(), message.registration()); !known.ok()) {
      Reject(known.refusal());
      turn.Detach(node_);
    }
  }

  void Leave(Turn& turn) const {
    if (!turn.IsAttached(node_, *this)) return;
    core::Disconnect(turn.state(), node_);
    turn.Detach(node_);
  }

  Backend& backend_;
  const CallPtr call_;
  SecureLink link_{SecureLink::Side::kController};
  // For the core's thread.
  std::string node_;
};

}  // namespace

void ServeNode(Backend& backend, CallPtr call) {
  std::make_shared<NodeSession>(backend, std::move(call))->Begin();
}

}  // namespace sluice::rpc
