// scontrol reboot, cancel_reboot and listpids.
#include <algorithm>

#include "cli/commands/scontrol.h"
#include "cli/format/process_list.h"
#include "cli/options/selection.h"
#include "cli/steps/node_processes.h"

namespace sluice::cli::scontrol {
namespace {

Verdict Send(Session& session, v1::RebootRequest request, std::string_view nodes,
             std::string_view lead) {
  request.set_nodes(std::string(nodes));
  if (!IsUtf8(request.nodes())) return Verdict::Failed(lead, Refusal(Error::kInvalidNodeName));
  return Done(lead, session.client.Call(kRebootNodes, request));
}

// That of the job that this runs in, or else the one on this host.
Result<std::string> LocalNode(Client& client) {
  if (const std::string_view node = Variable("SLURMD_NODENAME"); !node.empty())
    return std::string(node);
  v1::DescribeRequest request;
  request.set_all_partitions(true);
  ASSIGN_OR_RETURN(const v1::ClusterDescription cluster, client.Call(kDescribe, request));
  for (const std::string& host : {ThisHost(), std::string("localhost")}) {
    for (const v1::Node& node : cluster.nodes()) {
      if (node.name() == host || SplitOnce(node.hostname(), '.').first == host) return node.name();
    }
  }
  return Failure("{} is no node", ThisHost()).Hint("name one, as in: scontrol listpids '*' NODE");
}

}  // namespace

Verdict Reboot(Session& session, Words words) {
  v1::RebootRequest request;
  std::string_view nodes;
  for (const std::string& word : words) {
    const auto [key, value] = SplitOnce(word, '=');
    if (EqualsIgnoringCase(word, "ASAP")) {
      request.set_asap(true);
    } else if (value && EqualsIgnoringCase(key, "reason")) {
      if (!value->empty()) request.set_reason(std::string(*value));
    } else if (value && EqualsIgnoringCase(key, "nextstate")) {
      const bool down = Keyword{"DOWN", 1}.Matches(*value);
      if (!down && !Keyword{"RESUME", 1}.Matches(*value))
        return Verdict::Plain("Invalid state: {}\nValid states: DOWN, RESUME", *value);
      request.set_next_state(down ? v1::RebootRequest::NEXT_DOWN : v1::RebootRequest::NEXT_RESUME);
    } else if (value) {
      return Unsupported(fmt::format("reboot {}=", key));
    } else if (!nodes.empty()) {
      return Verdict::Plain("too many arguments for keyword:reboot");
    } else {
      nodes = word;
    }
  }
  if (nodes.empty()) return Verdict::Plain("Missing node list. Specify ALL|<NodeList>");
  return Send(session, request, nodes, "scontrol_reboot_nodes error: ");
}

Verdict CancelReboot(Session& session, Words words) {
  if (words.empty()) return Verdict::Plain("missing argument for keyword:cancel_reboot");
  v1::RebootRequest request;
  request.set_cancel(true);
  return Send(session, request, words.front(), kUpdateError);
}

Verdict ListPids(Session& session, Words words) {
  std::optional<uint32_t> job;
  std::optional<std::string_view> step;
  if (!words.empty() && words.front() != "*") {
    const auto [id, rest] = SplitOnce(words.front(), '.');
    job = ParseNumber<uint32_t>(id);
    step = rest;
    if (!job) return Verdict::Plain("\"{}\" does not look like a jobid", words.front());
  }
  ASSIGN_OR_RETURN(const std::string node,
                   words.size() > 1 ? Result<std::string>(words[1]) : LocalNode(session.client));
  Result<std::vector<node::HostProcess>> found = FetchProcesses(node, session.client);
  // A user who is refused has no job there.
  if (!found.ok() && found.refusal().error() != Error::kAccessDenied) return found.refusal();
  std::vector<node::HostProcess> processes;
  if (found.ok()) processes = *std::move(found);
  std::erase_if(processes, [&](const node::HostProcess& process) {
    return process.step().empty() || (!process.node().empty() && process.node() != node) ||
           (job && process.job_id() != *job) || (step && process.step() != *step);
  });
  Print(PidTable(processes));
  if (!processes.empty()) return {};
  if (step) return Verdict::Plain("StepId={} does not exist on node {}.", words.front(), node);
  if (job) return Verdict::Plain("There are no steps for job {} on node {}.", *job, node);
  return Verdict::Plain("No job steps exist on this node.");
}

}  // namespace sluice::cli::scontrol
