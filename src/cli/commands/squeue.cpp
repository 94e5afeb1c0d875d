#include <deque>
#include <map>

#include "cli/commands/commands.h"
#include "cli/commands/json_listings.h"
#include "cli/format/queue_fields.h"
#include "cli/options/selection.h"
#include "common/job/job_state.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

using Jobs = std::vector<const v1::Job*>;

struct Query : Presentation {
  std::string accounts, licenses, names, nodes, partitions, qos, reservations, users;
  std::optional<std::string> jobs, states, steps;
  std::string format, named_format, order;
  bool all = false;
  bool each_task = false;
  bool each_partition = false;
  bool expand_patterns = false;
  bool keep_units = false;
  bool only_state = false;
  bool start = false;
  bool unique_tasks = false;
};

template <bool kLetters>
Verdict HelpFormat(Query&, const Given&) {
  return PrintFieldNames(JobFields(), kLetters);
}

Verdict HelpStates(Query&, const Given&) {
  std::vector<std::string> names;
  for (int state = v1::JobState_MIN; state <= v1::JobState_MAX; ++state) {
    names.emplace_back(StateName(static_cast<v1::JobState>(state)));
  }
  PrintInColumns(names);
  return Verdict::Exit(0);
}

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"account|accounts", 'A', "LIST", "SQUEUE_ACCOUNT", "only these accounts",
   Store<&Query::accounts>},
  {"jobs|job", 'j', "[LIST]", "", "only these jobs", Store<&Query::jobs>},
  {"licenses|license", 'L', "LIST", "SQUEUE_LICENSES", "only jobs that use these licenses",
   Store<&Query::licenses>},
  {"me", 0, "", "", "only your own jobs", StoreOwnUid<&Query::users>},
  {"name|names", 'n', "LIST", "SQUEUE_NAMES", "only jobs with these names", Store<&Query::names>},
  {"nodelist|nodes|node", 'w', "HOSTS", "", "only jobs on these nodes", Store<&Query::nodes>},
  {"partition|partitions", 'p', "LIST", "SQUEUE_PARTITION", "only these partitions",
   Store<&Query::partitions>},
  {"qos", 'q', "LIST", "SQUEUE_QOS", "only these qualities of service", Store<&Query::qos>},
  {"reservation", 'R', "LIST", "", "only these reservations", Store<&Query::reservations>},
  {"states|state", 't', "LIST", "SQUEUE_STATES", "only these states, or `all`",
   Store<&Query::states>},
  {"user|users", 'u', "LIST", "SQUEUE_USERS", "only these users", Store<&Query::users>},
  {"all", 'a', "", "SQUEUE_ALL", "hidden partitions too", Store<&Query::all>},
  {"hide", 0, "", "", "no hidden partitions", Assign<&Query::all, false>},
  {"array", 'r', "", "SQUEUE_ARRAY", "a line for each task of an array", Store<&Query::each_task>},
  {"array-unique", 0, "", "SQUEUE_ARRAY_UNIQUE", "keep apart the waiting tasks that were changed",
   Store<&Query::unique_tasks>},
  {"priority", 'P', "", "SQUEUE_PRIORITY", "a line for each partition that a job waits in",
   Store<&Query::each_partition>},
  {"steps|step", 's', "[LIST]", "", "list steps in place of jobs", Store<&Query::steps>},
  {"start", 0, "", "", "when waiting jobs are expected to start", Store<&Query::start>},
  {"only-job-state", 0, "", "", "only ids and states", Store<&Query::only_state>},
  {"format", 'o', "FORMAT", "", "columns by letter, as in '%.8i %j'", Store<&Query::format>},
  {"Format", 'O', "FIELDS", "", "columns by name, as in JobID:.8,Name",
   Store<&Query::named_format>},
  {"sort", 'S', "KEYS", "SQUEUE_SORT", "order, as in u,-p", Store<&Query::order>},
  {"long", 'l', "", "", "more columns", Store<&Query::long_form>},
  {"noheader", 'h', "", "", "no header", Store<&Query::no_header>},
  {"noconvert", 0, "", "", "sizes in mebibytes", Store<&Query::keep_units>},
  {"expand-patterns", 0, "", "", "fill in the % of file names", Store<&Query::expand_patterns>},
  {"iterate", 'i', "SECONDS", "", "list again and again", Store<&Query::iterate>},
  {"verbose", 'v', "", "", "print the date too", Store<&Query::verbose>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Query::clusters>},
  {"helpformat", 0, "", "", "list the letters of -o", HelpFormat<true>},
  {"helpFormat", 0, "", "", "list the names of -O", HelpFormat<false>},
  {"helpstate", 0, "", "", "list the states", HelpStates},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
  {"sibling", 0, "", "", "", Ignore},
  {"json", 0, "[PARSER]", "", "JSON in the shape of Slurm's v0.0.45", StoreJson<&Query::json>},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

std::string_view BuiltInFormat(const Query& query) {
  if (query.steps) return "%.15i %.8j %.9P %.8u %.9M %N";
  if (query.only_state) return "%.18i %.2t";
  if (query.start) return "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
  if (query.long_form) return "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
  return "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

Verdict ChooseLayout(const Query& query, Table<JobRow>& table) {
  const std::string_view usual = query.steps ? "P,i" : query.start ? "S" : "P,t,-p";
  RETURN_IF_REFUSED(table.SetOrder(query.order.empty() ? usual : query.order));
  return table.SetFormat({.letters = query.format,
                          .names = query.named_format,
                          .letters_variable = "SQUEUE_FORMAT",
                          .names_variable = "SQUEUE_FORMAT2",
                          .built_in = BuiltInFormat(query),
                          .prefers_built_in = query.long_form || query.start});
}

Verdict ChooseJobs(const Query& query, Words operands, std::vector<JobName>& names) {
  std::optional<std::string> list;
  if (query.jobs || query.steps) list = query.jobs.value_or("") + ',' + query.steps.value_or("");
  return ParseJobOption(list, operands, names);
}

Verdict ChooseStates(const Query& query, v1::JobFilter& filter) {
  const std::string list = query.states.value_or(query.start ? "PD" : "PD,R,S,CG");
  if (ListContains(ToLower(list), "all")) return {};
  for (const std::string_view item : SplitList(list)) {
    const auto state = ParseStateInFilter(item, false);
    if (!state) {
      return Verdict::Error("Invalid job state specified: {}", item)
          .Hint("squeue --helpstate lists the states");
    }
    filter.add_states(*state);
  }
  return {};
}

Verdict ChooseNodes(std::string hostlist, Client& client, v1::JobFilter& filter) {
  if (hostlist.empty()) return {};
  if (hostlist == "localhost") hostlist = ThisHost();
  ASSIGN_OR_RETURN(const std::vector<std::string> wanted, ExpandHostlist(hostlist));
  v1::DescribeRequest request;
  request.set_nodes(hostlist);
  request.set_all_partitions(true);
  const auto cluster = client.Call(kDescribe, request);
  if (!cluster.ok()) return Verdict::Failed("slurm_load_jobs error: ", cluster.refusal());
  RETURN_IF_REFUSED(CheckNodes(wanted, *cluster));
  filter.set_nodes(hostlist);
  return {};
}

Verdict BuildFilter(const Query& query, Client& client, v1::JobFilter& filter) {
  RETURN_IF_REFUSED(ChooseStates(query, filter));
  AddUsers(query.users, filter);
  AddItems(query.accounts, *filter.mutable_accounts());
  AddItems(query.licenses, *filter.mutable_licenses());
  AddItems(query.names, *filter.mutable_names());
  AddItems(query.partitions, *filter.mutable_partitions());
  AddItems(query.qos, *filter.mutable_qos());
  AddItems(query.reservations, *filter.mutable_reservations());
  return ChooseNodes(query.nodes, client, filter);
}

// Puts the waiting tasks that have records of their own back on the line of the rest of their
// array, if they wait in the same place for the same reason.
void RejoinWaitingTasks(std::vector<JobRow>& rows) {
  std::map<uint32_t, std::pair<JobRow*, IndexSet>> rests;
  for (JobRow& row : rows) {
    if (row.tasks.empty() || ShownState(row.status()) != v1::JOB_PENDING) continue;
    rests.try_emplace(row.array_id(), &row, IndexSet::Parse(row.tasks).value_or(IndexSet{}));
  }
  if (rests.empty()) return;
  for (JobRow& row : rows) {
    const auto found = row.task ? rests.find(row.array_id()) : rests.end();
    if (found == rests.end() || ShownState(row.status()) != v1::JOB_PENDING) continue;
    auto& [rest, tasks] = found->second;
    if (rest->status().reason() != row.status().reason() || rest->partition != row.partition)
      continue;
    tasks.Add(*row.task);
    row.job = nullptr;
  }
  for (auto& [id, rest] : rests) rest.first->tasks = rest.second.ToString();
  std::erase_if(rows, [](const JobRow& row) { return row.job == nullptr; });
}

std::vector<JobRow> JobRows(const Jobs& jobs, const Query& query, const v1::JobFilter& filter,
                            const Display& display) {
  const auto wanted = WantedTasks(filter);
  std::vector<JobRow> rows;
  rows.reserve(jobs.size());
  const auto add = [&](const JobRow& row) {
    query.each_task ? AppendEachTask(row, rows) : rows.push_back(row);
  };
  for (const v1::Job* job : jobs) {
    JobRow row(*job, display);
    KeepWantedTasks(row, wanted);
    if (!query.each_partition) {
      add(row);
      continue;
    }
    for (const std::string_view partition : SplitList(job->status().partition())) {
      row.partition = partition;
      if (query.partitions.empty() || ListContains(query.partitions, partition)) add(row);
    }
  }
  if (!query.unique_tasks && !query.json) RejoinWaitingTasks(rows);
  return rows;
}

std::vector<JobRow> StepRows(const Jobs& jobs, const std::vector<JobName>& names,
                             const Display& display) {
  std::vector<JobRow> rows;
  for (const v1::Job* job : jobs) {
    for (const v1::Step& step : job->status().steps()) {
      if (IsFinal(step.state()) || !(names.empty() || NamesJob(names, *job, step.id()))) continue;
      rows.emplace_back(*job, display).step = &step;
    }
  }
  return rows;
}

// Formats each page while the controller makes the next. Only the waiting tasks of arrays are held
// to the end, since they may be joined.
Result<Sheet> FillSheet(Client& client, const v1::ListJobsRequest& request,
                        const Table<JobRow>& table,
                        const std::function<std::vector<JobRow>(const Jobs&)>& rows_of) {
  Sheet sheet;
  std::deque<v1::Job> copies;
  Jobs held;
  const auto add = [&](const Jobs& jobs) {
    for (const JobRow& row : rows_of(jobs)) table.Add(row, row.job->id(), sheet);
  };
  const auto take = [&](const v1::JobPage& page) {
    Jobs ready;
    for (const v1::Job& job : page.jobs()) {
      const bool waits = job.status().has_array() && ShownState(job.status()) == v1::JOB_PENDING;
      waits ? held.push_back(&copies.emplace_back(job)) : ready.push_back(&job);
    }
    add(ready);
  };
  RETURN_IF_REFUSED(client.VisitJobs(request, take, [&] {
    sheet = {};
    held.clear();
  }));
  add(held);
  return sheet;
}

}  // namespace

Verdict Squeue(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Query>({"[OPTION...]"}, kOptions).Parse(words, query, operands));
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ChooseJobs(query, operands, names));
  Table<JobRow> table(query.steps ? StepFields() : JobFields(), query.steps ? "job step" : "job");
  RETURN_IF_REFUSED(ChooseLayout(query, table));

  v1::ListJobsRequest request;
  for (const JobName& name : names) *request.mutable_filter()->add_jobs() = name.ref;
  RETURN_IF_REFUSED(BuildFilter(query, client, *request.mutable_filter()));
  request.set_all_partitions(query.all || !names.empty());
  request.set_brief(!query.steps && !query.json && table.UsesOnly(kBrief));

  return Present(query, client, [&]() -> Verdict {
    ASSIGN_OR_RETURN(Display display, CurrentDisplay(client));
    display.units.convert = !query.keep_units;
    display.expand_patterns = query.expand_patterns;
    display.now = 0;
    const auto rows_of = [&](const Jobs& jobs) {
      // One moment for all rows, and not from before a wait for the controller.
      if (display.now == 0) display.now = ToUnix(WallClock());
      return query.steps ? StepRows(jobs, names, display)
                         : JobRows(jobs, query, request.filter(), display);
    };
    if (query.json) {
      const auto list = client.ListJobs(request);
      if (!list.ok()) return Verdict::Failed("slurm_load_jobs error: ", list.refusal());
      return (query.steps ? PrintStepsAsJson : PrintJobsAsJson)(rows_of(list->jobs), words, client);
    }
    const Result<Sheet> sheet = FillSheet(client, request, table, rows_of);
    if (!sheet.ok()) return Verdict::Failed("slurm_load_jobs error: ", sheet.refusal());
    table.Write(*sheet, !query.no_header);
    return {};
  });
}

}  // namespace sluice::cli
