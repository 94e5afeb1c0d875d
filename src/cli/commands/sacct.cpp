#include <unistd.h>

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/format/history_fields.h"
#include "cli/format/json_records.h"
#include "cli/format/json_report.h"
#include "cli/format/table.h"
#include "cli/options/job_values.h"
#include "cli/options/selection.h"
#include "common/base/users.h"
#include "common/job/job_state.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kDefaultFormat =
    "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view kBriefFormat = "JobID,State,ExitCode";
constexpr std::string_view kLongFormat =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,"
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,"
    "MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

// The counts that a job may have.
struct Bounds {
  uint32_t least = 0;
  uint32_t most = kUnlimited;

  bool Admit(uint32_t count) const { return count >= least && count <= most; }
};

struct Query {
  std::string accounts, clusters, constraints, groups, jobs, names, nodes, partitions, qos;
  std::string associations, flags, reasons, states, users, wckeys;
  std::optional<Time> start, end;
  Bounds node_count, cpu_count;
  std::optional<uint32_t> least_limit, most_limit;
  std::string format;
  std::string delimiter = "|";
  enum class Layout : uint8_t { kPadded, kDelimited, kTerminated } layout = Layout::kPadded;
  std::optional<Unit> unit;
  bool all_users = false;
  bool duplicates = false;
  bool each_task = false;
  bool environment = false;
  bool expand_patterns = false;
  bool json = false;
  bool keep_units = false;
  bool no_header = false;
  bool no_steps = false;
  bool script = false;
  bool truncate = false;
};

template <const std::string_view* kFormat>
Verdict AddFormat(Query& query, const Given& given) {
  return Accumulate<&Query::format>(query, {given.name, std::string(*kFormat)});
}

template <std::optional<Time> Query::*kMember>
Verdict Moment(Query& query, const Given& given) {
  const auto time = ParseTime(given.value, WallClock(), Tense::kPast);
  if (!time.ok()) return Verdict::Failed("", time.refusal());
  query.*kMember = *time;
  return {};
}

template <Bounds Query::*kMember>
Verdict Range(Query& query, const Given& given) {
  const auto [low, high] = SplitOnce(given.value, '-');
  const auto least = ParseQuantity(low);
  const auto most = high ? ParseQuantity(*high) : least;
  if (!least || !most) return Verdict::Error("invalid --{} range '{}'", given.name, given.value);
  query.*kMember = {*least, *most};
  return {};
}

template <std::optional<uint32_t> Query::*kMember>
Verdict Limit(Query& query, const Given& given) {
  query.*kMember = ParseMinutes(given.value);
  return query.*kMember ? Verdict() : Verdict::Fatal("Invalid time limit specification");
}

Verdict Units(Query& query, const Given& given) {
  const size_t position = std::string_view("KMGTP").find(ToUpper(given.value).substr(0, 1));
  if (given.value.empty() || position == std::string_view::npos) {
    return Verdict::Fatal("Invalid unit type '{}'. Possible options are 'KMGTP'", given.value);
  }
  query.unit = static_cast<Unit>(position + 1);
  return {};
}

Verdict HelpFormat(Query&, const Given&) { return PrintFieldNames(HistoryFields()); }

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"jobs", 'j', "LIST", "", "only these jobs or steps", Accumulate<&Query::jobs>},
  {"user|uid", 'u', "LIST", "", "these users' jobs in place of yours", Accumulate<&Query::users>},
  {"allusers", 'a', "", "", "everyone's jobs", Store<&Query::all_users>},
  {"group|gid", 'g', "LIST", "", "only these groups", Accumulate<&Query::groups>},
  {"accounts", 'A', "LIST", "", "only these accounts", Accumulate<&Query::accounts>},
  {"partition", 'r', "LIST", "", "only these partitions", Accumulate<&Query::partitions>},
  {"qos", 'q', "LIST", "", "only these qualities of service", Accumulate<&Query::qos>},
  {"wckeys", 'W', "LIST", "", "only these keys", Accumulate<&Query::wckeys>},
  {"name", 0, "LIST", "", "only jobs with these names", Accumulate<&Query::names>},
  {"nodelist", 'N', "HOSTS", "", "only jobs on these nodes", Accumulate<&Query::nodes>},
  {"state", 's', "LIST", "", "only jobs that were in these states", Accumulate<&Query::states>},
  {"reason", 'R', "LIST", "", "only jobs with these reasons", Accumulate<&Query::reasons>},
  {"constraints", 'C', "LIST", "", "only jobs that asked for these features",
   Accumulate<&Query::constraints>},
  {"associations", 'x', "LIST", "", "only the associations with these ids",
   Accumulate<&Query::associations>},
  {"flags", 'F', "LIST", "", "only jobs started by SchedMain or SchedBackfill",
   Accumulate<&Query::flags>},
  {"nnodes", 'i', "MIN[-MAX]", "", "only jobs with so many nodes", Range<&Query::node_count>},
  {"ncpus", 'I', "MIN[-MAX]", "", "only jobs with so many CPUs", Range<&Query::cpu_count>},
  {"timelimit-min", 'k', "TIME", "", "only jobs with this limit, or from it up to -K",
   Limit<&Query::least_limit>},
  {"timelimit-max", 'K', "TIME", "", "only jobs with at most this limit", Limit<&Query::most_limit>},
  {"starttime", 'S', "WHEN", "", "from then; midnight by default", Moment<&Query::start>},
  {"endtime", 'E', "WHEN", "", "until then; now by default", Moment<&Query::end>},
  {"truncate", 'T', "", "", "cut starts and ends to that window", Store<&Query::truncate>},
  {"allocations", 'X', "", "", "no steps", Store<&Query::no_steps>},
  {"duplicates", 'D', "", "", "every run of a requeued job", Store<&Query::duplicates>},
  {"array", 0, "", "", "a line for each task of an array", Store<&Query::each_task>},
  {"format|fields", 'o', "FIELDS", "", "columns, as in JobID,State%20", Accumulate<&Query::format>},
  {"brief", 'b', "", "", "few columns", AddFormat<&kBriefFormat>},
  {"long", 'l', "", "", "many columns", AddFormat<&kLongFormat>},
  {"helpformat|help-fields", 'e', "", "", "list the fields", HelpFormat},
  {"noheader", 'n', "", "", "no header", Store<&Query::no_header>},
  {"parsable", 'p', "", "", "a delimiter after each cell",
   Assign<&Query::layout, Query::Layout::kTerminated>},
  {"parsable2", 'P', "", "", "a delimiter between cells",
   Assign<&Query::layout, Query::Layout::kDelimited>},
  {"delimiter", 0, "TEXT", "", "in place of |", Store<&Query::delimiter>},
  {"units", 0, "K|M|G|T|P", "", "sizes in this unit", Units},
  {"noconvert", 0, "", "", "sizes in the unit they are kept in", Store<&Query::keep_units>},
  {"expand-patterns", 0, "", "", "fill in the % of file names", Store<&Query::expand_patterns>},
  {"batch-script", 'B', "", "", "print the scripts of the jobs of -j", Store<&Query::script>},
  {"env-vars", 0, "", "", "print their variables", Store<&Query::environment>},
  {"clusters|cluster", 'M', "NAME", "", "must name this cluster", Store<&Query::clusters>},
  {"allclusters", 'L', "", "", "", Ignore},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
  {"use-local-uid", 0, "", "", "", Ignore},
  {"verbose", 'v', "", "", "", Ignore},
  {"whole-hetjob", 0, "[yes|no]", "", "", Ignore},
  {"completion", 'c', "", "", "", Refuse},
  {"file", 'f', "FILE", "", "", Refuse},
  {"json", 0, "[PARSER]", "", "JSON in the shape of Slurm's v0.0.45", StoreJson<&Query::json>},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

Verdict BuildFilter(const Query& query, std::vector<JobName>& names, v1::JobFilter& filter) {
  for (const std::string_view item : SplitJobList(query.jobs)) {
    const auto name = ParseJobName(item);
    if (!name) return Verdict::Fatal("Bad job/step specified: {}", item);
    *filter.add_jobs() = names.emplace_back(*name).ref;
  }
  for (const std::string_view item : SplitList(query.states)) {
    const auto state = ParseStateInFilter(item, true);
    if (!state) return Verdict::Fatal("unrecognized job state value '{}'", item);
    filter.add_states(*state);
  }
  const bool everyone = query.all_users || query.users == "-1";
  for (const std::string_view item : SplitList(everyone ? std::string_view() : query.users)) {
    const auto uid = ParseUser(item);
    if (!uid) return Verdict::Error("Invalid user id: {}", item);
    filter.add_uids(*uid);
  }
  if (!everyone && filter.uids().empty() && names.empty() && getuid() != 0)
    filter.add_uids(getuid());
  for (const std::string_view item : SplitList(query.groups)) {
    const auto gid = FindGroup(item);
    if (!gid) return Verdict::Error("Invalid group id: {}", item);
    filter.add_gids(*gid);
  }
  AddItems(ToLower(query.accounts), *filter.mutable_accounts());
  AddItems(query.names, *filter.mutable_names());
  AddItems(query.partitions, *filter.mutable_partitions());
  AddItems(ToLower(query.qos), *filter.mutable_qos());
  AddItems(query.wckeys, *filter.mutable_wckeys());
  filter.set_nodes(query.nodes);
  return {};
}

// What is not given depends on whether jobs or states are.
Verdict SetWindow(const Query& query, v1::HistoryRequest& request) {
  const Time now = WallClock();
  const bool by_id = !request.filter().jobs().empty();
  const bool by_state = !request.filter().states().empty();
  ASSIGN_OR_RETURN(const Time midnight, ParseTime("today", now));
  const Time start = query.start.value_or(by_id ? Time{} : by_state ? now : midnight);
  const Time end = query.end.value_or(by_state ? query.start.value_or(now) : now);
  if (start > end) {
    return Verdict::Error("Start time ({}) requested is after end time ({}).", FormatTime(start),
                          FormatTime(end));
  }
  request.set_start_time(ToUnix(start));
  // A job that was named is found even if the controller's clock is ahead of ours.
  if (query.end || by_state || !by_id) request.set_end_time(std::max<int64_t>(ToUnix(end), 1));
  return {};
}

// The filters that the controller does not apply.
bool Wanted(const Query& query, const v1::Job& job) {
  const v1::JobStatus& status = job.status();
  const Bounds limits{query.least_limit.value_or(0),
                      query.most_limit.value_or(query.least_limit.value_or(kUnlimited))};
  const auto asked_for = [&job](std::string_view feature) {
    return job.spec().constraint().find(feature) != std::string::npos;
  };
  return query.node_count.Admit(status.node_count()) && query.cpu_count.Admit(status.cpus()) &&
         limits.Admit(status.time_limit()) &&
         std::ranges::all_of(SplitList(query.constraints), asked_for) &&
         (query.associations.empty() ||
          ListContains(query.associations, std::to_string(status.association_id()))) &&
         (query.flags.empty() ||
          ListContains(ToLower(query.flags), ToLower(SchedulerFlag(status)))) &&
         (query.reasons.empty() || ListContains(ToLower(query.reasons), ToLower(ReasonOf(status))));
}

// `Timed` is a job's status or a step.
template <typename Timed>
void CutToWindow(const v1::HistoryRequest& window, Timed& timed) {
  const int64_t end = window.end_time() != 0 ? window.end_time() : INT64_MAX;
  if (timed.start_time() == 0) return;
  timed.set_start_time(std::clamp(timed.start_time(), window.start_time(), end));
  timed.set_end_time(std::clamp(timed.end_time(), timed.start_time(), end));
}

v1::Job Truncated(v1::Job job, const v1::HistoryRequest& window) {
  CutToWindow(window, *job.mutable_status());
  for (v1::Step& step : *job.mutable_status()->mutable_steps()) CutToWindow(window, step);
  return job;
}

class Listing {
 public:
  Listing(const Query& query, std::vector<JobName> names, const v1::HistoryRequest& request,
          Display display)
      : query_(query),
        names_(std::move(names)),
        wanted_tasks_(WantedTasks(request.filter())),
        names_steps_(std::ranges::any_of(names_, [](auto& name) { return !name.step.empty(); })),
        display_(std::move(display)) {
    display_.units = {.fixed = query.unit, .convert = !query.keep_units};
    display_.expand_patterns = query.expand_patterns;
    if (query.truncate && query.end) display_.now = std::min(display_.now, request.end_time());
  }

  std::vector<JobRow> RowsOf(const v1::Job& job) const {
    std::vector<JobRow> rows;
    JobRow row(job, display_);
    KeepWantedTasks(row, wanted_tasks_);
    const auto named = [&](std::string_view step) {
      return !names_steps_ || NamesJob(names_, job, step);
    };
    if (query_.no_steps || named(""))
      query_.each_task ? AppendEachTask(row, rows) : rows.push_back(row);
    const auto first_step = std::ssize(rows);
    for (const v1::Step& step : job.status().steps()) {
      row.step = &step;
      if (!query_.no_steps && named(step.id())) rows.push_back(row);
    }
    std::ranges::stable_sort(rows.begin() + first_step, rows.end(), {}, [](const JobRow& each) {
      return ParseNumber<uint32_t>(each.step->id());
    });
    return rows;
  }

 private:
  const Query& query_;
  std::vector<JobName> names_;
  std::vector<std::pair<uint32_t, std::string>> wanted_tasks_;
  bool names_steps_;
  Display display_;
};

template <typename Take>
Status ForEachJob(const Query& query, const v1::HistoryRequest& request, Client& client,
                  const Take& take) {
  return client.Stream(kHistory, request, [&](const v1::JobPage& page) {
    for (const v1::Job& job : page.jobs()) {
      if (Wanted(query, job)) query.truncate ? take(Truncated(job, request)) : take(job);
    }
  });
}

// A failure leaves the document unfinished, so that it never looks like a short history.
Verdict PrintAsJson(const Query& query, const v1::HistoryRequest& request, const Listing& listing,
                    Words words, Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  ASSIGN_OR_RETURN(const v1::ConfigReply config, client.Call(kGetConfig, {}));
  std::vector<std::string> tracked;
  for (const v1::ConfigReply::Entry& entry : config.entries()) {
    if (entry.key() != "AccountingStorageTRES") continue;
    for (const std::string_view name : SplitList(entry.value())) tracked.emplace_back(name);
  }
  JsonReport report("jobs", words, settings->cluster_name);
  RETURN_IF_REFUSED(ForEachJob(query, request, client, [&](const v1::Job& job) {
    const std::vector<JobRow> rows = listing.RowsOf(job);
    const auto steps = std::ranges::find_if(rows, [](const JobRow& row) { return row.step; });
    std::vector<JobRow> jobs(rows.begin(), steps);
    // A step that was named alone still comes within its job.
    if (jobs.empty() && !rows.empty()) jobs.emplace_back(rows.front()).step = nullptr;
    for (const JobRow& row : jobs)
      WriteHistory(row, {steps, rows.end()}, tracked, report.NextRecord());
  }));
  report.Finish();
  return {};
}

Verdict PrintScripts(const Query& query, const v1::HistoryRequest& request, Client& client) {
  if (query.script && query.environment) {
    return Verdict::Fatal("Options --batch-script and --env-vars are mutually exclusive");
  }
  if (request.filter().jobs().empty()) {
    return Verdict::Fatal(
        "When requesting job {} you must also request specific jobs with the '-j' option.",
        query.script ? "scripts" : "environment");
  }
  for (const v1::JobRef& job : request.filter().jobs()) {
    v1::GetScriptRequest wanted;
    *wanted.mutable_job() = job;
    wanted.set_with_environment(query.environment);
    auto script = client.Call(kGetScript, wanted);
    if (!script.ok()) {
      // As with any other field, a job that is unknown or not ours to see is left out.
      const RpcCode code = Describe(script.refusal().error()).rpc_code;
      if (code == RpcCode::kNotFound || code == RpcCode::kPermissionDenied) continue;
      return script.refusal();
    }
    if (!query.no_header) {
      const std::string id = ShowJobRef(job);
      PrintLine("{}\n{:-<80}",
                query.script ? "Batch Script for " + id
                             : "Environment used for " + id + " (must be batch to display)",
                "");
    }
    std::ranges::replace(*script->mutable_environment(), '\0', '\n');
    Print(query.script ? script->text() : script->environment());
  }
  return {};
}

}  // namespace

Verdict Sacct(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "[OPTION...]", .help_letter = 'h', .suggests_help = false};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query, operands));
  if (!operands.empty()) return Verdict::Error("Unknown arguments: {}", Join(operands, " "));
  HistoryLayout layout;
  RETURN_IF_REFUSED(
      layout.SetColumns(Or(query.format, Or(Variable("SACCT_FORMAT"), kDefaultFormat))));
  if (query.layout != Query::Layout::kPadded) {
    layout.SetDelimiter(query.delimiter, query.layout == Query::Layout::kTerminated);
  }
  v1::HistoryRequest request;
  std::vector<JobName> names;
  RETURN_IF_REFUSED(BuildFilter(query, names, *request.mutable_filter()));
  RETURN_IF_REFUSED(SetWindow(query, request));
  request.set_all_attempts(query.duplicates);
  RETURN_IF_REFUSED(CheckClusters(query.clusters == "-1" ? "" : query.clusters, client));
  if (query.script || query.environment) return PrintScripts(query, request, client);

  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(client));
  const Listing listing(query, std::move(names), request, display);
  if (query.json) return PrintAsJson(query, request, listing, words, client);
  // The header waits for an answer, so that a failure never looks like an empty history.
  std::string header = query.no_header ? "" : layout.Header();
  RETURN_IF_REFUSED(ForEachJob(query, request, client, [&](const v1::Job& job) {
    Print(std::exchange(header, ""));
    for (const JobRow& row : listing.RowsOf(job)) Print(layout.Line(row));
  }));
  Print(header);
  return {};
}

}  // namespace sluice::cli
