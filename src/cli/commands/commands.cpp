#include "cli/commands/commands.h"

#include <algorithm>
#include <set>
#include <thread>

#include "cli/options/selection.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

Verdict CheckPartitions(std::string_view list, const v1::ClusterDescription& cluster) {
  std::vector<std::string_view> known;
  for (const v1::Partition& entry : cluster.partitions()) known.emplace_back(entry.spec().name());
  for (const std::string_view name : SplitList(list)) {
    if (std::ranges::count(known, name) != 0) continue;
    return Verdict::Error("Invalid partition name: {}", name).Hint("there are: {}", Join(known));
  }
  return {};
}

bool InPartitions(const v1::Node& node, std::string_view list) {
  return list.empty() || std::ranges::any_of(node.partitions(), [list](const std::string& name) {
           return ListContains(list, name);
         });
}

}  // namespace

Verdict CheckClusters(std::string_view list, Client& client) {
  if (list.empty() || EqualsIgnoringCase(list, "all")) return {};
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  for (const std::string_view name : SplitList(list)) {
    if (EqualsIgnoringCase(name, settings->cluster_name)) continue;
    return Verdict::Error(
               "No cluster '{}' known by database.\n'{}' can't be reached now, or it is an invalid "
               "entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.",
               name, list) +
           Verdict::Fatal("Could not get cluster information")
               .Hint("this cluster is {}", settings->cluster_name);
  }
  return {};
}

Verdict ParseJobOperands(std::string_view synopsis, Words words, std::vector<v1::JobRef>& jobs) {
  ScannedWords scanned;
  RETURN_IF_REFUSED(ScanWords({.synopsis = synopsis, .help_letter = 'h'}, {}, words, scanned));
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobNames(Join(scanned.operands), names));
  if (names.empty()) {
    return Verdict::Error("No job identification provided").Hint("as in: {} 7", ProgramName());
  }
  for (const JobName& name : names) jobs.push_back(name.ref);
  return {};
}

Verdict RefusedForJob(const v1::JobRef& job, const Refusal& refusal) {
  return Verdict::Failed(fmt::format("job {}: ", ShowJobRef(job)), refusal, true);
}

Verdict FetchNodes(const NodeChoice& choice, Client& client, std::vector<v1::Node>& nodes) {
  ASSIGN_OR_RETURN(const std::vector<std::string> wanted, ExpandHostlist(choice.nodes));
  v1::DescribeRequest request;
  request.set_nodes(choice.nodes);
  request.set_all_partitions(choice.all || !wanted.empty() || !choice.partitions.empty());
  ASSIGN_OR_RETURN(v1::ClusterDescription cluster, client.Call(kDescribe, request));
  RETURN_IF_REFUSED(CheckPartitions(choice.partitions, cluster));
  RETURN_IF_REFUSED(CheckNodes(wanted, cluster));
  for (v1::Node& node : *cluster.mutable_nodes()) {
    if (node.state() == v1::Node::FUTURE || !InPartitions(node, choice.partitions)) continue;
    nodes.push_back(std::move(node));
  }
  return {};
}

Verdict CheckNodes(Words names, const v1::ClusterDescription& cluster) {
  std::set<std::string_view> known;
  for (const v1::Node& node : cluster.nodes()) known.insert(node.name());
  for (const std::string& name : names) {
    if (!known.contains(name)) return Verdict::Error("Invalid node name {}", name);
  }
  return {};
}

Result<Display> CurrentDisplay(Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  return Display{.now = ToUnix(WallClock()),
                 .cluster = settings->cluster_name,
                 .requeue_by_default = settings->job_requeue};
}

Verdict Present(const Presentation& presentation, Client& client,
                const std::function<Verdict()>& list) {
  const bool repeats = !presentation.iterate.empty();
  const Duration pause{ParseNumber<int32_t>(presentation.iterate).value_or(0)};
  if (repeats && pause <= Duration{0}) return Verdict::Error("--iterate={}", presentation.iterate);
  RETURN_IF_REFUSED(CheckClusters(presentation.clusters, client));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  while (true) {
    if (!presentation.no_header && !presentation.json) {
      if (repeats || presentation.long_form || presentation.verbose) {
        PrintLine("{}", ShowDate(WallClock()));
      }
      if (!presentation.clusters.empty()) PrintLine("CLUSTER: {}", settings->cluster_name);
    }
    RETURN_IF_REFUSED(list());
    if (!repeats) return {};
    Print("\n");
    if (!Flush()) return {};
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace sluice::cli
