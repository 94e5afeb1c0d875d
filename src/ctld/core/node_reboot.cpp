#include "ctld/core/node_reboot.h"

#include "ctld/core/node_health.h"
#include "ctld/core/orders.h"

namespace sluice::core {
namespace {

using records::NodeRecord;
using Request = v1::RebootRequest;

void SendOrder(State& state, const Node& node) {
  v1::NodeOrder order;
  order.mutable_reboot();
  Send(state, node, std::move(order));
}

void AddToReason(Node& node, std::string_view words) {
  node.record.set_reason(fmt::format("{} : {}", node.record.reason(), words));
}

void Ask(State& state, const Caller& caller, Node& node, const Request& request) {
  NodeRecord::Reboot& reboot = *node.record.mutable_reboot();
  reboot.set_then_down(request.next_state() == Request::NEXT_DOWN);
  reboot.set_then_resume(request.next_state() == Request::NEXT_RESUME || request.asap());
  if (node.InService()) {
    const char* const usual = request.asap() ? "Reboot ASAP" : "reboot requested";
    SetReason(state, node,
              {request.has_reason() ? request.reason() : usual, caller.uid, NodeRecord::REBOOT});
  } else if (request.has_reason()) {
    SetReason(state, node, {request.reason(), caller.uid, node.record.cause()});
  }
  if (request.asap()) node.record.set_drain(true);
}

// Undoes what the request itself has done to the node.
void Withdraw(Node& node) {
  node.record.clear_reboot();
  if (node.record.cause() != NodeRecord::REBOOT) return;
  node.record.clear_drain();
  if (node.InService()) ClearReason(node);
}

}  // namespace

Status RebootNodes(State& state, const Caller& caller, const Request& request) {
  if (!caller.is_admin) return Refusal(Error::kAccessDenied);
  if (request.nodes().empty()) return Refusal(Error::kInvalidNodeName);
  if (!request.cancel() && state.settings().reboot_program.empty())
    return Refusal(Error::kDisabled, "RebootProgram isn't defined");
  ASSIGN_OR_RETURN(const NodeSet nodes, state.inventory.Resolve(request.nodes()));
  for (const NodeIndex index : nodes) {
    Node& node = state.inventory.nodes[index];
    if (node.IsRebooting() || node.record.future()) continue;
    request.cancel() ? Withdraw(node) : Ask(state, caller, node, request);
    SaveNode(state, index);
    RebootIfIdle(state, index);
  }
  state.Log("{} {} the reboot of {}", caller.user, request.cancel() ? "cancelled" : "asked for",
            request.nodes());
  return {};
}

void RebootIfIdle(State& state, NodeIndex index) {
  Node& node = state.inventory.nodes[index];
  if (!node.record.has_reboot() || node.IsRebooting() || !node.connected ||
      !state.ledger->node(index).holds.empty()) {
    return;
  }
  state.Log("node {} is told to reboot", node.name());
  node.record.mutable_reboot()->set_issue_time(ToUnix(state.now));
  AddToReason(node, "reboot issued");
  SaveNode(state, index);
  SendOrder(state, node);
}

void NoteReturn(State& state, NodeIndex index, bool is_back, bool daemon_is_new) {
  Node& node = state.inventory.nodes[index];
  if (!is_back) {
    // The order may have been lost with the connection.
    if (!daemon_is_new) SendOrder(state, node);
    return;
  }
  state.Log("node {} is back from its reboot", node.name());
  const NodeRecord::Reboot reboot = node.record.reboot();
  if (reboot.then_down()) {
    node.record.clear_reboot();
    node.record.clear_drain();
    node.record.set_down(true);
    node.record.set_cause(NodeRecord::BY_OPERATOR);
    AddToReason(node, "reboot complete");
  } else {
    Withdraw(node);
    if (reboot.then_resume()) ReturnToService(node);
  }
  SaveNode(state, index);
}

Time RebootDeadline(const State& state, const Node& node) {
  return FromUnix(node.record.reboot().issue_time()) + state.settings().resume_timeout;
}

void GiveUpReboot(State& state, NodeIndex index) {
  Node& node = state.inventory.nodes[index];
  node.record.clear_reboot();
  MarkDown(state, index, {node.record.reason() + " : reboot timed out", node.record.reason_uid()});
}

}  // namespace sluice::core
