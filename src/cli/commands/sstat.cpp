#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/format/history_fields.h"
#include "cli/format/table.h"
#include "cli/options/selection.h"
#include "cli/steps/node_links.h"
#include "common/job/job_state.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kDefaultFormat =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,"
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,"
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,"
    "AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,"
    "TRESUsageOutMinTask,TRESUsageOutTot";

std::span<const HistoryField> Fields() {
  static const std::vector<HistoryField> fields = [] {
    std::vector<HistoryField> all;
    for (const HistoryField& field : HistoryFields()) {
      if (ListContains(kDefaultFormat, field.name) ||
          ListContains("ConsumedEnergyRaw,ReqCPUFreq", field.name)) {
        all.push_back(field);
      }
    }
    all.push_back({"Nodelist", 20, HistoryField::kSteps, TEXT(row.step->nodes())});
    all.push_back({"Pids", 20, HistoryField::kSteps, TEXT(Join(row.pids))});
    return all;
  }();
  return fields;
}

struct Query {
  std::string jobs;
  std::string format;
  bool all_steps = false;
  bool by_node = false;
  bool keep_units = false;
  bool no_header = false;
  bool delimited = false;
  bool terminated = false;
};

Verdict HelpFormat(Query&, const Given&) { return PrintFieldNames(Fields()); }

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"jobs", 'j', "LIST", "", "these jobs or steps", Accumulate<&Query::jobs>},
  {"allsteps", 'a', "", "", "every running step, and not only the first", Store<&Query::all_steps>},
  {"pidformat", 'i', "", "", "the processes on each node", Store<&Query::by_node>},
  {"format|fields", 'o', "FIELDS", "", "columns, as in JobID,MaxRSS", Accumulate<&Query::format>},
  {"helpformat", 'e', "", "", "list the fields", HelpFormat},
  {"noheader", 'n', "", "", "no header", Store<&Query::no_header>},
  {"parsable", 'p', "", "", "a | after each cell", Store<&Query::terminated>},
  {"parsable2", 'P', "", "", "a | between cells", Store<&Query::delimited>},
  {"noconvert", 0, "", "", "sizes in the unit they are kept in", Store<&Query::keep_units>},
  {"verbose", 'v', "", "", "", Ignore},
};
// clang-format on

struct Sample {
  std::string node;
  node::StepUsage usage;
};

Result<std::vector<Sample>> Measure(const v1::Job& job, const std::string& step, Client& client) {
  ASSIGN_OR_RETURN(const auto accesses, Reach(v1::Ticket::USAGE, RefToOnly(job), step, client));
  std::vector<Sample> samples;
  NodeLinks links(accesses, client, nullptr, [&](size_t link, const node::FromNode& message) {
    if (message.has_usage()) samples.push_back({links.node(link), message.usage()});
    if (!message.has_refused()) return;
    Say(fmt::format("error: no usage from {}: {}", links.node(link), Explain(message.refused())));
  });
  while (links.open_count() > 0) links.Pump();
  std::ranges::stable_sort(samples, HostLess, &Sample::node);
  return samples;
}

void Add(const Sample& sample, v1::Usage& sum) {
  const node::StepUsage& part = sample.usage;
  sum.set_user_cpu_microseconds(sum.user_cpu_microseconds() + part.user_cpu_microseconds());
  sum.set_system_cpu_microseconds(sum.system_cpu_microseconds() + part.system_cpu_microseconds());
  sum.set_read_bytes(sum.read_bytes() + part.read_bytes());
  sum.set_written_bytes(sum.written_bytes() + part.written_bytes());
  sum.set_major_faults(sum.major_faults() + part.major_faults());
  sum.set_total_rss_bytes(sum.total_rss_bytes() + part.total_rss_bytes());
  if (!sum.max_rss_node().empty() && part.max_rss_bytes() <= sum.max_rss_bytes()) return;
  sum.set_max_rss_bytes(part.max_rss_bytes());
  sum.set_max_rss_node(sample.node);
  sum.set_max_rss_task(part.max_rss_task());
}

void PrintStep(JobRow row, v1::Step step, std::span<const Sample> samples, const Query& query,
               const HistoryLayout& layout) {
  std::vector<uint32_t> pids;
  const auto print = [&] {
    row.step = &step;
    row.pids = pids;
    Print(layout.Line(row));
    step.clear_usage();
    pids.clear();
  };
  step.clear_usage();
  for (const Sample& sample : samples) {
    if (sample.usage.step() != step.id()) continue;
    Add(sample, *step.mutable_usage());
    pids.insert(pids.end(), sample.usage.pids().begin(), sample.usage.pids().end());
    if (!query.by_node) continue;
    step.set_nodes(sample.node);
    step.set_tasks(sample.usage.tasks());
    step.clear_tres();
    print();
  }
  if (!query.by_node) print();
}

// Without -a or a name, the one with the lowest number.
std::vector<v1::Step> ChooseSteps(const v1::Job& job, const JobName& name, const Query& query) {
  std::vector<v1::Step> steps;
  for (const v1::Step& step : job.status().steps()) {
    const bool wanted = name.step.empty() ? query.all_steps || ParseNumber<uint32_t>(step.id())
                                          : step.id() == name.step;
    if (wanted && !IsFinal(step.state())) steps.push_back(step);
  }
  std::ranges::stable_sort(steps, {},
                           [](const v1::Step& step) { return ParseNumber<uint32_t>(step.id()); });
  if (!query.all_steps && !steps.empty()) steps.resize(1);
  return steps;
}

// As in Slurm, a job that cannot be measured is reported and does not fail the command.
Verdict Report(const JobName& name, const Query& query, const HistoryLayout& layout,
               const Display& display, Client& client) {
  v1::ListJobsRequest request;
  *request.mutable_filter()->add_jobs() = name.ref;
  request.set_all_partitions(true);
  const auto list = client.ListJobs(request);
  const std::string id = ShowJobRef(name.ref);
  if (!list.ok() && list.refusal().error() != Error::kInvalidJobId) return list.refusal();
  if (!list.ok() || list->jobs.empty()) {
    return Verdict::Error("couldn't get steps for JobId={}", id).WithStatus(0);
  }
  bool any = false;
  for (const v1::Job* job : list->jobs) {
    const std::vector<v1::Step> steps = ChooseSteps(*job, name, query);
    if (steps.empty()) continue;
    any = true;
    const auto samples = Measure(*job, steps.size() == 1 ? steps.front().id() : "", client);
    if (!samples.ok()) return RefusedForJob(name.ref, samples.refusal()).WithStatus(0);
    for (const v1::Step& step : steps) PrintStep({*job, display}, step, *samples, query, layout);
  }
  if (any) return {};
  if (!name.step.empty()) {
    return Verdict::Error("StepId={}.{} not found running.", id, name.step).WithStatus(0);
  }
  return Verdict::Error("no steps running for job {}", id)
      .Hint("`sstat -a` also shows the batch script")
      .WithStatus(0);
}

}  // namespace

Verdict Sstat(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "[OPTION...] -j JOB[.STEP],...", .help_letter = 'h'};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query, operands));
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobNames(query.jobs + ',' + Join(operands), names));
  if (names.empty()) return Verdict::Error("No Jobs given to stat.");
  HistoryLayout layout(Fields());
  RETURN_IF_REFUSED(
      layout.SetColumns(Or(query.format, query.by_node ? "JobID,Nodelist,Pids" : kDefaultFormat)));
  if (query.delimited || query.terminated) layout.SetDelimiter("|", !query.delimited);
  ASSIGN_OR_RETURN(Display display, CurrentDisplay(client));
  display.units.convert = !query.keep_units;
  if (!query.no_header) Print(layout.Header());
  int status = 0;
  for (const JobName& name : names) {
    status = std::max(status, Report(name, query, layout, display, client).Report());
  }
  return Verdict::Exit(status);
}

}  // namespace sluice::cli
