#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "cli/commands/scontrol.h"
#include "cli/options/host_file.h"
#include "cli/options/selection.h"
#include "common/base/file.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"
#include "common/notation/time.h"

namespace sluice::cli::scontrol {
namespace {

Result<v1::ClusterDescription> Describe(Session& session, v1::DescribeRequest request, bool named) {
  request.set_all_partitions(session.all || named);
  return session.client.Call(kDescribe, request);
}

Verdict Jobs(Session& session, Operand operand) {
  const std::string_view id = operand.value_or("");
  const auto name = ParseJobName(id);
  if (!id.empty() && !name) {
    return Verdict::Failed("scontrol_print_job error: ", Refusal(Error::kInvalidJobId));
  }
  const auto list = FetchJobs(session, id);
  const bool no_job =
      list.ok() ? list->jobs.empty() : list.refusal().error() == Error::kInvalidJobId;
  if (no_job && name && !name->ref.tasks().empty()) return Verdict::Plain("Job {} not found", id);
  constexpr std::string_view kLead = "slurm_load_jobs error: ";
  if (!list.ok()) return Verdict::Failed(kLead, list.refusal());
  // A job that PrivateData hides looks like one that does not exist.
  if (no_job && name) return Verdict::Failed(kLead, Refusal(Error::kInvalidJobId));
  if (no_job) return Nothing(session, "No jobs in the system", 0);
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(session.client));
  for (const v1::Job* job : list->jobs) {
    JobRow row(*job, display);
    if (name) KeepWantedTasks(row, {{{name->ref.id(), name->ref.tasks()}}});
    Print(JobRecord(row, session.style()));
  }
  return {};
}

Verdict Steps(Session& session, Operand operand) {
  const auto list = FetchJobs(session, operand.value_or(""));
  if (!list.ok()) return Verdict::Failed("slurm_get_job_steps error: ", list.refusal());
  const std::string_view wanted = SplitOnce(operand.value_or(""), '.').second.value_or("");
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(session.client));
  bool any = false;
  for (const v1::Job* job : list->jobs) {
    JobRow row(*job, display);
    for (const v1::Step& step : job->status().steps()) {
      if (IsFinal(step.state()) || (!wanted.empty() && wanted != step.id())) continue;
      row.step = &step;
      Print(StepRecord(row, session.style()));
      any = true;
    }
  }
  if (any) return {};
  return operand ? Nothing(session, fmt::format("Job step {} not found", *operand), 1)
                 : Nothing(session, "No job steps in the system", 0);
}

Verdict Nodes(Session& session, Operand operand) {
  auto wanted = ExpandHostlist(operand.value_or(""));
  if (!wanted.ok()) return Verdict::Failed("", wanted.refusal());
  v1::DescribeRequest request;
  request.set_nodes(FoldHostlist(*wanted));
  const auto cluster = Describe(session, request, !wanted->empty());
  if (!cluster.ok()) return Verdict::Failed("slurm_load_node error: ", cluster.refusal());
  std::unordered_map<std::string_view, const v1::Node*> by_name;
  for (const v1::Node& node : cluster->nodes()) {
    by_name[node.name()] = &node;
    if (wanted->empty() && (session.future || node.state() != v1::Node::FUTURE)) {
      Print(NodeRecord(node, session.style()));
    }
  }
  if (wanted->empty() && by_name.empty()) return Nothing(session, "No nodes in the system", 0);
  Verdict verdict;
  for (const std::string& name : *wanted) {
    if (const auto found = by_name.find(name); found != by_name.end()) {
      Print(NodeRecord(*found->second, session.style()));
    } else {
      verdict += Nothing(session, fmt::format("Node {} not found", name), 1);
    }
  }
  return verdict;
}

Verdict Partitions(Session& session, Operand operand) {
  v1::DescribeRequest request;
  request.set_without_nodes(true);
  const auto cluster = Describe(session, request, operand.has_value());
  if (!cluster.ok()) return Verdict::Failed("slurm_load_partitions error: ", cluster.refusal());
  bool any = false;
  for (const v1::Partition& partition : cluster->partitions()) {
    if (operand && *operand != partition.spec().name()) continue;
    Print(PartitionRecord(partition, session.style()));
    any = true;
  }
  if (any) return {};
  return operand ? Nothing(session, fmt::format("Partition {} not found", *operand), 1)
                 : Nothing(session, "No partitions in the system", 0);
}

Verdict Config(Session& session, Operand) {
  const auto config = session.client.Call(kGetConfig, {});
  if (!config.ok()) return Verdict::Failed("slurm_load_ctl_conf error: ", config.refusal());
  PrintLine("Configuration data as of {}", ShowTime(config->load_time(), "Unknown"));
  for (const auto& entry : config->entries()) {
    PrintLine("{:23} = {}", entry.key(), Printable(entry.value()));
  }
  Print("\n");
  return Ping(session, {}).WithStatus(0);
}

Verdict Hostnames(Session&, Operand operand) {
  std::string_view list = operand.value_or(Variable("SLURM_JOB_NODELIST"));
  if (!operand && list.empty()) list = Variable("SLURM_NODELIST");
  if (!operand && list.empty()) return Verdict::Error("host list is empty");
  const auto names = ExpandHostlist(list);
  if (!names.ok()) return Verdict::Failed("", names.refusal());
  for (const std::string& name : *names) PrintLine("{}", name);
  return {};
}

// The names are given, or in the file with an absolute path, or on standard input for "-".
template <bool kSorted>
Verdict Hostlist(Session&, Operand operand) {
  if (!operand) return Verdict::Plain("invalid encode argument");
  std::string list(*operand);
  if (list == "-" || list.starts_with('/')) {
    ASSIGN_OR_RETURN(list, list == "-" ? ReadAll(STDIN_FILENO) : ReadFile(list));
  }
  auto names = HostsInText(list);
  if (!names.ok()) return Verdict::Failed("", names.refusal());
  if (kSorted) std::ranges::sort(*names, HostLess);
  PrintLine("{}", FoldHostlist(*names));
  return {};
}

Result<std::vector<std::string>> NodesOnHost(Session& session, std::string_view host) {
  ASSIGN_OR_RETURN(const v1::ClusterDescription cluster, Describe(session, {}, true));
  std::vector<std::string> names;
  for (const v1::Node& node : cluster.nodes()) {
    if (node.hostname() == host) names.push_back(node.name());
  }
  return names;
}

Verdict Aliases(Session& session, Operand operand) {
  ASSIGN_OR_RETURN(const auto names, NodesOnHost(session, Or(operand.value_or(""), ThisHost())));
  if (!names.empty()) PrintLine("{}", Join(names, " "));
  return {};
}

Verdict Daemons(Session& session, Operand) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  ASSIGN_OR_RETURN(const auto nodes, NodesOnHost(session, ThisHost()));
  const bool controls = std::ranges::any_of(settings->controllers, [](const ControllerHost& host) {
    return host.name == ThisHost() || host.name == "localhost";
  });
  PrintLine("{}{}", controls ? "slurmctld " : "", nodes.empty() ? "" : "slurmd");
  return {};
}

struct Entity {
  Keyword keyword;
  Verdict (*show)(Session&, Operand);  // Null if Sluice has no such thing.
  Verdict (*show_as_json)(Session&, Operand) = nullptr;
};

constexpr Entity kEntities[] = {
    {{"aliases", 1}, Aliases},
    {{"config", 1}, Config},
    {{"daemons", 1}, Daemons},
    {{"hostnames", 5}, Hostnames},
    {{"hostlist", 5}, Hostlist<false>},
    {{"hostlistsorted", 9}, Hostlist<true>},
    {{"jobs", 1}, Jobs, ShowJobsAsJson},
    {{"jobid", 1}, Jobs, ShowJobsAsJson},
    {{"nodes", 1}, Nodes, ShowNodesAsJson},
    {{"nodename", 1}, Nodes, ShowNodesAsJson},
    {{"partitions", 2}, Partitions, ShowPartitionsAsJson},
    {{"partitionname", 2}, Partitions, ShowPartitionsAsJson},
    {{"steps", 1}, Steps, ShowStepsAsJson},
    {{"licenses", 1}, ShowLicenses, ShowLicensesAsJson},
    {{"reservations", 1}, ShowReservations, ShowReservationsAsJson},
    {{"reservationname", 1}, ShowReservations, ShowReservationsAsJson},
    {{"topology", 1}, ShowTopology},
    {{"assoc_mgr", 2}},
    {{"bbstat", 2}},
    {{"burstbuffer", 2}},
    {{"cache", 2}},
    {{"dwstat", 2}},
    {{"federation", 2}},
    {{"frontend", 2}},
    {{"resources", 4}},
    {{"slurmd", 2}},
    {{"topoconf", 5}},
};

}  // namespace

Verdict Nothing(const Session& session, std::string_view line, int status) {
  if (!session.quiet) PrintLine("{}", Printable(line));
  return Verdict::Exit(status);
}

Verdict Show(Session& session, Words words) {
  auto [word, operand] = SplitOnce(words.front(), '=');
  const Entity* entity = FindKeyword(kEntities, word);
  if (entity == nullptr) return Verdict::Plain("invalid entity:{} for keyword:show", word);
  if (entity->show == nullptr) return Unsupported(fmt::format("show {}", entity->keyword.name));
  if (words.size() > (operand ? 1 : 2))
    return Verdict::Plain("too many arguments for keyword:show");
  if (words.size() == 2) operand = words[1];
  if (!session.json) return entity->show(session, operand);
  if (entity->show_as_json != nullptr) return entity->show_as_json(session, operand);
  return Unsupported(fmt::format("show {} --json", entity->keyword.name));
}

Verdict Completing(Session& session, Words) {
  const auto list = FetchJobs(session, "");
  if (!list.ok()) return Verdict::Failed("slurm_load_jobs error: ", list.refusal());
  for (const v1::Job* job : list->jobs) {
    const v1::JobStatus& status = job->status();
    if (!status.completing()) continue;
    std::vector<std::string> nodes;
    for (const v1::NodeShare& share : status.shares()) {
      if (!share.released()) nodes.push_back(share.node());
    }
    PrintLine("JobId={} EndTime={} CompletingTime={} Nodes(COMPLETING)={}", job->id(),
              ShowTime(status.end_time(), "Unknown"),
              FormatDuration(WallClock() - FromUnix(status.end_time())), FoldHostlist(nodes));
  }
  return {};
}

}  // namespace sluice::cli::scontrol
