#include "cli/steps/node_processes.h"

#include "cli/steps/node_links.h"

namespace sluice::cli {

Result<std::vector<node::HostProcess>> FetchProcesses(const std::string& node, Client& client) {
  v1::ReachRequest request;
  request.set_purpose(v1::Ticket::PROCESSES);
  request.set_node(node);
  ASSIGN_OR_RETURN(const v1::AccessList list, client.Call(kReach, request));
  const std::vector<v1::Access> accesses(list.items().begin(), list.items().end());
  std::vector<node::HostProcess> processes;
  Status outcome;
  NodeLinks links(accesses, client, nullptr, [&](size_t, node::FromNode& message) {
    if (message.has_process()) processes.push_back(std::move(*message.mutable_process()));
    if (message.has_refused()) outcome = Failure("{}", Explain(message.refused()));
  });
  while (links.open_count() > 0) links.Pump();
  if (!outcome.ok()) return std::move(outcome).refusal();
  return processes;
}

}  // namespace sluice::cli
