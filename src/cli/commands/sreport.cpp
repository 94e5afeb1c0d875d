#include "cli/commands/commands.h"
#include "cli/options/conversation.h"
#include "cli/options/selection.h"
#include "cli/reports/report.h"
#include "common/base/users.h"
#include "common/base/version.h"
#include "common/notation/time.h"

namespace sluice::cli {
namespace {

using reports::Conditions;

struct Session : reports::Style {
  std::string clusters;
  bool finished = false;
};

struct Report {
  std::string_view type;
  std::string_view name;
  Result<reports::Table> (*make)(const reports::Source&);
};

// The order decides what the start of a name means.
constexpr Report kReports[] = {
    {"cluster", "AccountUtilizationByUser", reports::AccountsByUser},
    {"cluster", "AccountUtilizationByQOS", reports::AccountsByQos},
    {"cluster", "Utilization", reports::ClusterUtilization},
    {"cluster", "UserUtilizationByAccount", reports::UsersByAccount},
    {"cluster", "UserUtilizationByWckey", reports::UsersByWckey},
    {"cluster", "WCKeyUtilizationByUser", reports::WckeysByUser},
    {"job", "SizesByAccount", reports::SizesByAccount},
    {"job", "SizesByAccountAndWckey", reports::SizesByAccountAndWckey},
    {"job", "SizesByWckey", reports::SizesByWckey},
    {"reservation", "Utilization", reports::ReservationUtilization},
    {"user", "TopUsage", reports::TopUsers},
    {"user", "TopUsers", reports::TopUsers},
};

constexpr std::pair<std::string_view, std::string_view> kTypes[] = {
    {"cluster",
     R"("AccountUtilizationByUser", "AccountUtilizationByQOS", "UserUtilizationByAccount", )"
     R"("UserUtilizationByWckey", "Utilization", and "WCKeyUtilizationByUser")"},
    {"job", R"("SizesByAccount, SizesByAccountAndWcKey, and  SizesByWckey")"},
    {"reservation", R"("Utilization")"},
    {"user", R"("Top")"},
};

constexpr std::pair<std::string_view, std::string Conditions::*> kLists[] = {
    {"Accounts", &Conditions::accounts},
    {"Clusters", &Conditions::clusters},
    {"Format", &Conditions::format},
    {"Grouping", &Conditions::grouping},
    {"GID", &Conditions::gids},
    {"Jobs", &Conditions::jobs},
    {"Names", &Conditions::names},
    {"Nodes", &Conditions::nodes},
    {"Partitions", &Conditions::partitions},
    {"QOS", &Conditions::qos},
    {"TopCount", &Conditions::top_count},
    {"Users", &Conditions::users},
    {"Wckeys", &Conditions::wckeys}};

constexpr std::pair<std::string_view, bool Conditions::*> kFlags[] = {
    {"AcctAsParent", &Conditions::account_as_parent},
    {"FlatView", &Conditions::flat},
    {"Group", &Conditions::group},
    {"PrintJobCount", &Conditions::count_jobs},
    {"Tree", &Conditions::tree}};

bool Abbreviates(std::string_view word, std::string_view name) {
  return !word.empty() && StartsWithIgnoringCase(name, word);
}

template <typename Row, size_t kSize>
const Row* FindRow(const Row (&table)[kSize], std::string_view word) {
  const Row* found =
      std::ranges::find_if(table, [&](const Row& row) { return Abbreviates(word, row.first); });
  return found == std::end(table) ? nullptr : found;
}

// Periods are whole hours of local time, as in Slurm.
int64_t StartOfHour(Time time) {
  const std::tm local = LocalTime(ToUnix(time));
  return ToUnix(time) - int64_t{local.tm_min} * 60 - local.tm_sec;
}

Verdict ReadConditions(Words words, Conditions& conditions) {
  const Time now = WallClock();
  ASSIGN_OR_RETURN(Time end, ParseTime("today", now));
  ASSIGN_OR_RETURN(Time start, ParseTime("today", end - Duration{1}));
  for (const std::string& word : words) {
    const auto [key, value] = SplitOnce(word, '=');
    if (value && (Abbreviates(key, "Start") || Abbreviates(key, "End"))) {
      ASSIGN_OR_RETURN((Abbreviates(key, "Start") ? start : end),
                       ParseTime(*value, now, Tense::kPast));
    } else if (const auto* list = value ? FindRow(kLists, key) : nullptr) {
      std::string& items = conditions.*list->second;
      items += fmt::format("{}{}", items.empty() ? "" : ",", *value);
    } else if (const auto* flag = value ? nullptr : FindRow(kFlags, key)) {
      conditions.*flag->second = true;
    } else if (!Abbreviates(word, "where") && !Abbreviates(word, "All_Clusters")) {
      return Verdict::Plain(" Unknown condition: {}\nUse keyword set to modify value", word);
    }
  }
  conditions.start = StartOfHour(start);
  conditions.end = std::max(StartOfHour(end + Duration{3599}), conditions.start + 3600);
  return {};
}

// Only reports of job sizes narrow the jobs down; the others need the cluster's totals.
Verdict BuildFilter(const Conditions& conditions, v1::JobFilter& filter) {
  std::vector<JobName> jobs;
  RETURN_IF_REFUSED(ParseJobNames(conditions.jobs, jobs));
  for (const JobName& job : jobs) *filter.add_jobs() = job.ref;
  for (const std::string_view item : SplitList(conditions.gids)) {
    const std::optional<gid_t> gid = FindGroup(item);
    if (!gid) return Verdict::Error("Invalid group id: {}", item);
    filter.add_gids(*gid);
  }
  AddUsers(conditions.users, filter);
  AddItems(conditions.partitions, *filter.mutable_partitions());
  AddItems(ToLower(conditions.qos), *filter.mutable_qos());
  filter.set_nodes(conditions.nodes);
  return {};
}

Verdict ChooseTres(reports::Source& source) {
  const std::string wanted = ToLower(Or(source.style.tres, "cpu"));
  for (const v1::Tres& tres : source.accounts.tres()) {
    if (wanted == "all" || ListContains(wanted, tres.name())) source.tres.push_back(tres.name());
  }
  if (!source.tres.empty()) return {};
  return Verdict::Fatal("No valid TRES given").Hint("`sacctmgr show tres` lists them");
}

Verdict RunReport(const Session& session, const Report& report, Words words, Client& client) {
  Conditions conditions;
  RETURN_IF_REFUSED(ReadConditions(words, conditions));
  RETURN_IF_REFUSED(CheckClusters(Or(conditions.clusters, session.clusters), client));
  reports::Source source{session, conditions, client};
  ASSIGN_OR_RETURN(source.accounts, client.Call(kListAccounts, {}));
  RETURN_IF_REFUSED(ChooseTres(source));
  if (report.type != "reservation") {
    v1::UsageRequest request;
    request.set_start_time(conditions.start);
    request.set_end_time(conditions.end);
    request.set_by_size(report.type == "job");
    if (request.by_size()) RETURN_IF_REFUSED(BuildFilter(conditions, *request.mutable_filter()));
    ASSIGN_OR_RETURN(source.usage, client.Call(kSumUsage, request));
  }
  ASSIGN_OR_RETURN(reports::Table table, report.make(source));
  return reports::PrintTable(source, std::move(table));
}

Verdict SetUnit(Session& session, const Given& given) {
  const reports::TimeUnit* unit = reports::FindTimeUnit(given.value);
  if (unit == nullptr) {
    return Verdict::Plain("unknown time format {}", given.value)
        .Hint("there are Seconds, Minutes, Hours, Percent, SecPer, MinPer and HourPer");
  }
  session.unit = unit;
  return {};
}

void PrintReports() {
  Print("\nReports:\n");
  for (const Report& report : kReports) PrintLine("  {} {}", report.type, report.name);
  Print("\nConditions: Start= End=");
  for (const auto& [name, member] : kLists) Print(fmt::format(" {}=", name));
  for (const auto& [name, member] : kFlags) Print(fmt::format(" {}", name));
  Print("\n");
}

Verdict RunCommand(Session& session, Words words, Client& client) {
  const std::string& word = words.front();
  if (const auto* type = FindRow(kTypes, word)) {
    if (words.size() < 2) return Verdict::Plain("too few arguments for keyword:{}", word);
    for (const Report& report : kReports) {
      if (report.type == type->first && Abbreviates(words[1], report.name))
        return RunReport(session, report, words.subspan(2), client);
    }
    return Verdict::Plain("Not valid report {}\nValid {} reports are, {}", words[1], type->first,
                          type->second);
  }
  constexpr std::pair<std::string_view, GridStyle> kStyles[] = {
      {"parsable", GridStyle::kTerminated},
      {"parsable2", GridStyle::kSeparated},
      {"nonparsable", GridStyle::kAligned}};
  if (const auto* style = FindRow(kStyles, word)) {
    session.grid = style->second;
  } else if (Abbreviates(word, "time") && words.size() == 2) {
    return SetUnit(session, {"time", words[1]});
  } else if (Abbreviates(word, "exit") || EqualsIgnoringCase(word, "quit")) {
    session.finished = true;
  } else if (Abbreviates(word, "help")) {
    PrintReports();
  } else if (Abbreviates(word, "version")) {
    PrintLine("slurm {}", kSlurmVersion);
  } else if (!Abbreviates(word, "quiet") && !Abbreviates(word, "verbose")) {
    return Verdict::Plain("invalid keyword: {}", word);
  }
  return {};
}

// clang-format off
constexpr Option<Session> kOptions[] = {
  {"time", 't', "UNIT", "", "Seconds, Minutes, Hours, Percent, SecPer, MinPer or HourPer", SetUnit},
  {"tres", 'T', "LIST", "SREPORT_TRES", "report on these, or on ALL, in place of CPUs", Store<&Session::tres>},
  {"noheader", 'n', "", "", "no title and no header", Store<&Session::no_header>},
  {"parsable", 'p', "", "", "a | after each cell", Assign<&Session::grid, GridStyle::kTerminated>},
  {"parsable2", 'P', "", "", "a | between cells", Assign<&Session::grid, GridStyle::kSeparated>},
  {"cluster", 'M', "NAME", "SREPORT_CLUSTER", "must name this cluster", Store<&Session::clusters>},
  {"all_clusters", 'a', "", "", "", Ignore},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
  {"quiet", 'Q', "", "", "", Ignore},
  {"verbose", 'v', "", "", "", Ignore},
};
// clang-format on

}  // namespace

Verdict Sreport(Words words, Client& client) {
  Session session;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "[OPTION...] [TYPE REPORT [CONDITION...]]",
                      .help_letter = 'h',
                      .print_more_help = PrintReports};
  RETURN_IF_REFUSED(OptionTable<Session>(syntax, kOptions).Parse(words, session, operands));
  if (!operands.empty()) return RunCommand(session, operands, client);
  return Converse(session.finished, [&](Words line) { return RunCommand(session, line, client); });
}

}  // namespace sluice::cli
