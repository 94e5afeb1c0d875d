#include "ctld/core/node_admin.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/node_health.h"
#include "ctld/core/queueing.h"

namespace sluice::core {
namespace {

using Request = v1::UpdateNodesRequest;

bool TakesOutOfService(const Request& request) {
  return request.change() == Request::CHANGE_DOWN || request.change() == Request::CHANGE_DRAIN ||
         request.change() == Request::CHANGE_FAIL;
}

Status Check(const State& state, NodeIndex index, const Request& request) {
  const Node& node = state.inventory.nodes[index];
  if (request.change() == Request::CHANGE_RESUME && node.InService() && !node.record.has_reboot()) {
    return Refusal(Error::kInvalidNodeTransition)
        .Hint("{} is neither down nor drained", node.name());
  }
  if (request.change() == Request::CHANGE_FUTURE && !JobsOn(state, index).empty()) {
    return Refusal(Error::kInvalidNodeTransition).Hint("{} still has jobs", node.name());
  }
  const std::string& available =
      request.has_available_features() ? request.available_features() : node.available_features();
  for (const std::string_view feature : SplitList(request.active_features())) {
    if (!ListContains(available, feature))
      return Refusal(Error::kInvalidActiveFeature)
          .Hint("{} does not have {}", node.name(), feature);
  }
  return {};
}

void ChangeState(State& state, const Caller& caller, NodeIndex index, const Request& request) {
  Node& node = state.inventory.nodes[index];
  records::NodeRecord& record = node.record;
  if (request.change() == Request::CHANGE_DOWN) {
    MarkDown(state, index, {request.reason(), caller.uid});
  } else if (TakesOutOfService(request)) {
    record.set_drain(request.change() == Request::CHANGE_DRAIN);
    record.set_fail(request.change() == Request::CHANGE_FAIL);
  } else if (request.change() == Request::CHANGE_UNDRAIN) {
    record.clear_drain();
    if (node.InService()) ClearReason(node);
  } else if (request.change() != Request::CHANGE_NONE) {
    ReturnToService(node);
    record.clear_reboot();
    record.set_future(request.change() == Request::CHANGE_FUTURE);
    // A node that is still silent gets its whole SlurmdTimeout again.
    if (node.silent_since) node.silent_since = state.now;
  }
  if (node.InService()) return;
  if (request.has_reason()) SetReason(state, node, {request.reason(), caller.uid});
  if (request.has_resume_after()) {
    record.set_resume_time(request.resume_after() < 0 ? 0
                                                      : ToUnix(state.now) + request.resume_after());
  }
}

void ChangeDescription(Node& node, const Request& request) {
  if (request.has_comment()) node.record.set_comment(request.comment());
  if (request.has_extra()) node.record.set_extra(request.extra());
  if (request.has_weight()) node.record.mutable_overrides()->set_weight(request.weight());
  if (request.has_available_features()) {
    node.record.mutable_overrides()->set_available_features(request.available_features());
    node.record.mutable_overrides()->clear_active_features();
  }
  if (request.has_active_features())
    node.record.mutable_overrides()->set_active_features(request.active_features());
}

}  // namespace

Status UpdateNodes(State& state, const Caller& caller, const Request& request) {
  if (!caller.is_admin) return Refusal(Error::kInvalidUser);
  if (request.nodes().empty()) return Refusal(Error::kInvalidNodeName);
  ASSIGN_OR_RETURN(const NodeSet nodes, state.inventory.Resolve(request.nodes()));
  if (TakesOutOfService(request) && request.reason().empty()) {
    return Refusal(Error::kInvalidRequest).Hint("taking a node out of service needs a reason");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> addresses, ExpandHostlist(request.addresses()));
  ASSIGN_OR_RETURN(const std::vector<std::string> hostnames, ExpandHostlist(request.hostnames()));
  for (const auto* names : {&addresses, &hostnames}) {
    if (!names->empty() && names->size() != nodes.size()) {
      return Refusal(Error::kInvalidNodeName)
          .Hint("{} nodes need as many addresses and host names", nodes.size());
    }
  }
  for (const NodeIndex index : nodes) RETURN_IF_REFUSED(Check(state, index, request));

  size_t position = 0;
  for (const NodeIndex index : nodes) {
    Node& node = state.inventory.nodes[index];
    ChangeState(state, caller, index, request);
    ChangeDescription(node, request);
    if (!addresses.empty()) node.record.mutable_overrides()->set_address(addresses[position]);
    if (!hostnames.empty()) node.record.mutable_overrides()->set_hostname(hostnames[position]);
    ++position;
    SaveNode(state, index);
  }
  state.Log("{} updated the nodes {}", caller.user, request.nodes());
  if (request.has_available_features() || request.has_active_features()) {
    state.inventory.IndexFeatures();
    RebuildQueue(state);
  }
  return {};
}

}  // namespace sluice::core
