#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/client/events.h"
#include "cli/commands/commands.h"
#include "cli/format/json_writer.h"
#include "cli/options/selection.h"
#include "common/base/file.h"
#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

struct Query {
  std::string accounts, jobs, names, nodes, partitions, qos, reservations, states, users;
  std::string cursor, cursor_file;
  bool json = false;
  bool no_header = false;
  bool show_cursor = false;
};

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"jobs", 'j', "LIST", "", "these jobs, until they are done", Accumulate<&Query::jobs>},
  {"states", 't', "LIST", "", "only changes to these states", Accumulate<&Query::states>},
  {"user", 'u', "LIST", "", "only these users", Accumulate<&Query::users>},
  {"me", 0, "", "", "only your own jobs", StoreOwnUid<&Query::users>},
  {"account", 'A', "LIST", "", "only these accounts", Accumulate<&Query::accounts>},
  {"name", 'n', "LIST", "", "only jobs with these names", Accumulate<&Query::names>},
  {"nodelist", 'w', "HOSTS", "", "only jobs on these nodes", Accumulate<&Query::nodes>},
  {"partition", 'p', "LIST", "", "only these partitions", Accumulate<&Query::partitions>},
  {"qos", 'q', "LIST", "", "only these qualities of service", Accumulate<&Query::qos>},
  {"reservation", 'R', "LIST", "", "only these reservations", Accumulate<&Query::reservations>},
  {"cursor", 0, "CURSOR", "", "begin just after the change that had this cursor",
   Store<&Query::cursor>},
  {"cursor-file", 0, "FILE", "", "keep the cursor in this file, and begin from what it has",
   Store<&Query::cursor_file>},
  {"show-cursor", 0, "", "", "a first column with the cursor", Store<&Query::show_cursor>},
  {"noheader", 'h', "", "", "no header", Store<&Query::no_header>},
  {"json", 0, "", "", "a JSON object on a line for each change", Store<&Query::json>},
};
// clang-format on

constexpr std::string_view kLine = "{:19} {:>12} {:13} {:10} {:12} {}";

// The states are left to the command, which has to see a job end whether it shows that or not.
Verdict BuildFilter(const Query& query, Words operands, v1::JobFilter& filter,
                    std::vector<v1::JobState>& states) {
  for (const std::string_view item : SplitList(query.states)) {
    const auto state = ParseStateInFilter(item, false);
    if (state) states.push_back(*state);
    if (state || EqualsIgnoringCase(item, "all")) continue;
    return Verdict::Error("Invalid job state specified: {}", item)
        .Hint("squeue --helpstate lists the states");
  }
  for (const std::string_view item : SplitList(query.users)) {
    const auto uid = ParseUser(item);
    if (!uid) return Verdict::Error("Invalid user: {}", item);
    filter.add_uids(*uid);
  }
  AddItems(query.accounts, *filter.mutable_accounts());
  AddItems(query.names, *filter.mutable_names());
  AddItems(query.partitions, *filter.mutable_partitions());
  AddItems(query.qos, *filter.mutable_qos());
  AddItems(query.reservations, *filter.mutable_reservations());
  filter.set_nodes(query.nodes);
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobNames(query.jobs + ',' + Join(operands), names));
  if (names.empty() && !operands.empty()) return Verdict::Error("No job identification provided");
  if (!names.empty() && filter.ByteSizeLong() != 0)
    return Verdict::Error("Jobs that are named take no filter but --states");
  for (const JobName& name : names) *filter.add_jobs() = name.ref;
  return {};
}

void PrintAsJson(const v1::JobEvent& event, const JobRow& row) {
  const v1::JobStatus& status = row.status();
  JsonWriter json(JsonWriter::Layout::kOneLine);
  json.OpenObject();
  json.Text("cursor", event.cursor());
  json.Integer("time", event.time());
  json.Text("id", DisplayId(row));
  json.Integer("job_id", row.job->id());
  json.Text("state", StateName(ShownState(status)));
  json.Flag("done", IsFinal(status.state()) && !status.completing());
  json.Text("reason", ReasonOf(status));
  json.Integer("exit_code", status.exit().code());
  json.Integer("signal", status.exit().signal());
  json.Integer("restarts", status.restarts());
  json.Text("name", row.spec().name());
  json.Text("user", row.spec().user());
  json.Text("account", row.spec().account());
  json.Text("partition", status.partition());
  json.Text("nodes", status.nodes());
  json.Close();
  Print(json.Take());
}

void PrintEvent(const Query& query, const v1::JobEvent& event) {
  const Display display;
  const JobRow row(event.job(), display);
  if (query.json) return PrintAsJson(event, row);
  const v1::JobStatus& status = row.status();
  std::string detail = Or(status.nodes(), fmt::format("({})", ReasonOf(status)));
  if (IsFinal(status.state()) && !status.completing()) detail = "exit " + ExitText(status.exit());
  if (query.show_cursor) Print(fmt::format("{:18} ", Or(event.cursor(), "-")));
  PrintLine(kLine, ShowTime(event.time(), "Unknown"), DisplayId(row), StateName(ShownState(status)),
            Printable(row.spec().user()), Printable(row.spec().name()), Printable(detail));
}

Status SaveCursor(const std::string& path, const std::string& cursor) {
  const std::string draft = path + ".new";
  RETURN_IF_REFUSED(WriteOutputFile(draft, cursor + '\n'));
  return std::rename(draft.c_str(), path.c_str()) == 0 ? Status() : SystemFailure(path);
}

// A cursor ends in the number of its event.
uint64_t Position(std::string_view cursor) {
  return ParseNumber<uint64_t>(cursor.substr(cursor.rfind('-') + 1)).value_or(0);
}

// Says when the named jobs are done and all their changes have been seen.
class Finish {
 public:
  // A watch that begins in the past is not told how the jobs stand, so it asks.
  Status Prepare(v1::WatchJobsRequest request, Client& client) {
    request.clear_cursor();
    return FollowJobs(request, client, [this](const v1::JobEventPage& page) {
      Take(page);
      known_until_ = Position(page.cursor());
      return page.cursor().empty();
    });
  }

  bool Take(const v1::JobEventPage& page) {
    for (const v1::JobEvent& event : page.events()) {
      if (event.cursor().empty() || Position(event.cursor()) > known_until_)
        left_.Note(event.job());
    }
    return left_.empty() && !page.cursor().empty() && Position(page.cursor()) >= known_until_;
  }

 private:
  Unfinished left_;
  uint64_t known_until_ = 0;
};

}  // namespace

Verdict Watch(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "watch [OPTION...] [JOB...]"};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query, operands));
  v1::WatchJobsRequest request;
  std::vector<v1::JobState> states;
  RETURN_IF_REFUSED(BuildFilter(query, operands, *request.mutable_filter(), states));
  request.set_cursor(query.cursor);
  if (query.cursor.empty() && access(query.cursor_file.c_str(), F_OK) == 0) {
    ASSIGN_OR_RETURN(const std::string kept, ReadFile(query.cursor_file));
    request.set_cursor(std::string(Trim(kept)));
  }
  // From here on, a controller that is away is waited for.
  RETURN_IF_REFUSED(client.Call(kPing, {}));
  const bool ends = !request.filter().jobs().empty();
  Finish finish;
  if (ends && !request.cursor().empty()) RETURN_IF_REFUSED(finish.Prepare(request, client));

  bool needs_header = !query.no_header && !query.json;
  Status saved;
  RETURN_IF_REFUSED(FollowJobs(request, client, [&](const v1::JobEventPage& page) {
    if (std::exchange(needs_header, false)) {
      if (query.show_cursor) Print(fmt::format("{:18} ", "CURSOR"));
      PrintLine(kLine, "TIME", "JOBID", "STATE", "USER", "NAME", "DETAIL");
    }
    for (const v1::JobEvent& event : page.events()) {
      if (states.empty() || std::ranges::count(states, ShownState(event.job().status())) != 0)
        PrintEvent(query, event);
    }
    if (!Flush()) return false;
    if (!query.cursor_file.empty() && !page.cursor().empty())
      saved = SaveCursor(query.cursor_file, page.cursor());
    return saved.ok() && !(ends && finish.Take(page));
  }));
  RETURN_IF_REFUSED(std::move(saved));
  return {};
}

}  // namespace sluice::cli
