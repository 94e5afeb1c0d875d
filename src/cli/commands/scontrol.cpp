#include "cli/commands/scontrol.h"

#include <algorithm>

#include "cli/options/conversation.h"
#include "common/base/version.h"

namespace sluice::cli {
namespace scontrol {
namespace {

constexpr size_t kAny = SIZE_MAX;

template <bool Session::*kFlag, bool kValue = true>
Verdict Switch(Session& session, Words) {
  session.*kFlag = kValue;
  return {};
}

Verdict Version(Session&, Words) {
  PrintLine("slurm {}", kSlurmVersion);
  return {};
}

Verdict Cluster(Session& session, Words words) {
  return words.empty() ? Verdict() : CheckClusters(words.front(), session.client);
}

Verdict Reconfigure(Session& session, Words) {
  const auto reply = session.client.Call(kReconfigure, {});
  RETURN_IF_REFUSED(Done("slurm_reconfigure error: ", reply));
  for (const std::string& warning : reply->warnings()) Advise("warning", warning);
  return {};
}

Verdict Shutdown(Session& session, Words words) {
  v1::ShutdownRequest request;
  if (!words.empty() && !ListContains("slurmctld,controller", ToLower(words.front()))) {
    return Verdict::Plain("invalid shutdown argument:{}", words.front());
  }
  request.set_controller_only(!words.empty());
  constexpr std::string_view kLead = "slurm_shutdown error: ";
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  // First those that would take over.
  if (const auto hosts = settings->ControllersInUse(); hosts.size() > 1) {
    for (const ControllerHost& host : hosts) {
      if (const auto reply = session.client.Ping(host); reply.ok() && reply->standby())
        RETURN_IF_REFUSED(Done(kLead, session.client.CallAt(host, kShutdown, request)));
    }
  }
  return Done(kLead, session.client.Call(kShutdown, request));
}

Verdict Takeover(Session& session, Words words) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  const auto hosts = settings->ControllersInUse();
  if (hosts.size() == 1) {
    return Verdict::Plain("slurm_takeover error: no backup controller defined")
        .Hint("that takes a second SlurmctldHost, and SlurmctldParameters=store=postgresql://...");
  }
  const size_t index = words.empty() ? 1 : ParseNumber<size_t>(words.front()).value_or(SIZE_MAX);
  if (index >= hosts.size()) {
    return Verdict::Plain("takeover: invalid backup controller index ({})", words.front())
        .Hint("the controllers count from 0 to {}", hosts.size() - 1);
  }
  return Done("slurm_takeover error: ", session.client.CallAt(hosts[index], kTakeover, {}));
}

Verdict Write(Session& session, Words words) {
  if (Keyword{"config", 6}.Matches(words.front())) return Unsupported("write config");
  if (!Keyword{"batch_script", 5}.Matches(words.front())) {
    return Verdict::Plain("invalid write argument:{}", words.front());
  }
  if (words.size() < 2) return Verdict::Plain("too few arguments for keyword:write");
  return WriteBatchScript(session, words.subspan(1));
}

void PrintSubcommands();

Verdict Help(Session&, Words) {
  PrintSubcommands();
  return {};
}

struct Subcommand {
  Keyword keyword;
  Verdict (*run)(Session&, Words) = nullptr;  // Null if Sluice lacks it.
  size_t least_words = 0;
  size_t most_words = 0;
  std::string_view operands;
  std::string_view help;
};

// clang-format off
constexpr Subcommand kSubcommands[] = {
  {{"show", 3}, Show, 1, kAny, "THING [NAME]",
   "job, node, partition, reservation, licenses, config..."},
  {{"update", 1}, Update, 0, kAny, "KEY=VALUE...", "change a job, node, partition or reservation"},
  {{"create", 2}, Create, 0, kAny, "KEY=VALUE...", "add nodes, a partition or reservation"},
  {{"delete", 3}, Delete, 0, kAny, "THING=NAME", "remove nodes, a partition or reservation"},
  {{"hold", 4}, Hold, 1, kAny, "JOBS", "keep jobs from starting"},
  {{"holdu", 5}, HoldForUser, 1, kAny},
  {{"uhold", 5}, HoldForUser, 1, kAny, "JOBS", "the same, and their owners may release them"},
  {{"release", 3}, Release, 1, kAny, "JOBS", "end a hold"},
  {{"requeue", 3}, Requeue, 1, kAny, "[Incomplete] JOBS", "run jobs again from the top"},
  {{"requeuehold", 8}, RequeueAndHold, 1, kAny, "JOBS", "requeue and hold"},
  {{"suspend", 2}, Suspend, 1, kAny, "JOBS", "stop the processes of running jobs"},
  {{"resume", 3}, Resume, 1, kAny, "JOBS", "let them go on"},
  {{"top", 3}, Top, 1, kAny, "JOBS", "put jobs ahead of their owner's others"},
  {{"notify", 1}, Notify, 2, kAny, "JOB TEXT", "write a line to a job's standard error"},
  {{"wait_job", 2}, WaitJob, 1, 1, "JOB", "say whether a job's nodes are ready"},
  {{"write", 5}, Write, 1, 3, "batch_script JOB [FILE|-]", "save a job's script"},
  {{"completing", 2}, Completing, 0, 0, "", "list the jobs whose nodes are still cleaning up"},
  {{"listpids", 5}, ListPids, 0, 2, "[JOB[.STEP]] [NODE]", "list the processes of jobs on a node"},
  {{"reboot", 3}, Reboot, 0, 4, "[ASAP] NODES",
   "once they are idle; also nextstate=DOWN|RESUME, reason=TEXT"},
  {{"reboot_nodes", 7}, Reboot, 0, 4},
  {{"cancel_reboot", 3}, CancelReboot, 0, 1, "NODES", "take that back"},
  {{"token", 3}, IssueToken, 0, 2, "[KEY=VALUE...]",
   "print a JWT for the API; username=USER, lifespan=SECONDS"},
  {{"ping", 3}, Ping, 0, 0, "", "say whether each controller answers"},
  {{"reconfigure", 3}, Reconfigure, 0, 0, "", "make the daemons read slurm.conf again"},
  {{"setdebug", 2}, SetDebug, 1, 1, "LEVEL", "set how much the controller logs"},
  {{"shutdown", 8}, Shutdown, 0, 1, "[slurmctld]", "stop the daemons; jobs run on"},
  {{"takeover", 8}, Takeover, 0, 1, "[INDEX]", "have a standby controller lead; 0 is the primary"},
  {{"version", 4}, Version},
  {{"help", 2}, Help, 0, kAny, "", "list these commands"},
  {{"exit", 1}, Switch<&Session::finished>, 0, 0, "", "stop reading commands"},
  {{"quit", 4}, Switch<&Session::finished>},
  {{"all", 2}, Switch<&Session::all>},
  {{"hide", 2}, Switch<&Session::all, false>},
  {{"details", 1}, Switch<&Session::details>},
  {{"oneliner", 1}, Switch<&Session::one_line>},
  {{"quiet", 4}, Switch<&Session::quiet>},
  {{"verbose", 4}, Switch<&Session::quiet, false>},
  {{"cluster", 3}, Cluster, 0, 1},
  {{"abort", 5}}, {{"errnumstr", 2}}, {{"fsdampeningfactor", 3}},
  {{"getaddrs", 3}}, {{"getent", 3}}, {{"listjobs", 5}}, {{"liststeps", 5}},
  {{"pidinfo", 3}}, {{"power", 3}}, {{"schedloglevel", 3}},
  {{"setdebugflags", 9}},
};
// clang-format on

void PrintSubcommands() {
  Print("\nCommands, which may be shortened; without one they are read from standard input:\n");
  for (const Subcommand& command : kSubcommands) {
    if (command.help.empty()) continue;
    PrintLine("  {:32} {}", fmt::format("{} {}", command.keyword.name, command.operands),
              command.help);
  }
}

Verdict Run(Session& session, Words words) {
  const std::string& word = words.front();
  const Subcommand* command = FindKeyword(kSubcommands, word);
  if (command == nullptr) return Verdict::Plain("invalid keyword: {}", word);
  if (command->run == nullptr) return Unsupported(command->keyword.name);
  words = words.subspan(1);
  if (words.size() < command->least_words || words.size() > command->most_words) {
    return Verdict::Plain("too {} arguments for keyword:{}",
                          words.size() < command->least_words ? "few" : "many", word);
  }
  return command->run(session, words);
}

// clang-format off
constexpr Option<Session> kOptions[] = {
  {"all", 'a', "", "SCONTROL_ALL", "hidden partitions too", Store<&Session::all>},
  {"hide", 0, "", "", "no hidden partitions", Assign<&Session::all, false>},
  {"details", 'd', "", "", "show more", Store<&Session::details>},
  {"future", 'F', "", "SCONTROL_FUTURE", "nodes in state FUTURE too", Store<&Session::future>},
  {"oneliner", 'o', "", "", "a record to a line", Store<&Session::one_line>},
  {"quiet", 'Q', "", "", "say nothing of what is refused or missing", Store<&Session::quiet>},
  {"verbose", 'v', "", "", "undo --quiet", Assign<&Session::quiet, false>},
  {"clusters|cluster", 'M', "NAME", "SLURM_CLUSTERS", "must name this cluster",
   Store<&Session::clusters>},
  {"federation", 0, "", "", "", Ignore},
  {"local", 0, "", "", "", Ignore},
  {"sibling", 0, "", "", "", Ignore},
  {"uid", 'u', "USER", "", "", Refuse},
  {"json", 0, "[PARSER]", "", "JSON in the shape of Slurm's v0.0.45", StoreJson<&Session::json>},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

}  // namespace

Verdict SetDebug(Session& session, Words words) {
  constexpr std::string_view kLevels[] = {"quiet", "fatal",  "error",  "info",   "verbose",
                                          "debug", "debug2", "debug3", "debug4", "debug5"};
  const std::string word = ToLower(words.front());
  const size_t level = ParseNumber<size_t>(word).value_or(
      static_cast<size_t>(std::ranges::find(kLevels, word) - std::begin(kLevels)));
  if (level >= std::size(kLevels)) return Verdict::Plain("invalid debug level: {}", words.front());
  v1::SetLogLevelRequest request;
  request.set_level(std::string(kLevels[level]));
  return Done("slurm_set_debug_level error: ", session.client.Call(kSetLogLevel, request));
}

Verdict Ping(Session& session, Words) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  Verdict failures;
  bool any_up = false;
  const size_t count = settings->controllers.size();
  for (size_t i = 0; i < count; ++i) {
    const ControllerHost& host = settings->controllers[i];
    const Result<v1::PingReply> answer = session.client.Ping(host);
    const std::string role = i == 0 ? "primary" : "backup" + (count > 2 ? std::to_string(i) : "");
    PrintLine("Slurmctld({}) at {} is {}", role, host.name, answer.ok() ? "UP" : "DOWN");
    any_up = any_up || answer.ok();
    if (!answer.ok()) failures += Verdict::Exit(1).Hint("{}", answer.refusal().ToString());
  }
  return any_up ? Verdict() : failures;
}

}  // namespace scontrol

Verdict Scontrol(Words words, Client& client) {
  scontrol::Session session{.client = client, .command_line = words};
  const Syntax syntax{.synopsis = "[OPTION...] [COMMAND]",
                      .help_letter = 'h',
                      .print_more_help = scontrol::PrintSubcommands};
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(
      OptionTable<scontrol::Session>(syntax, scontrol::kOptions).Parse(words, session, operands));
  RETURN_IF_REFUSED(CheckClusters(session.clusters, client));
  const auto run = [&session](Words line) { return scontrol::Run(session, line); };
  return operands.empty() ? Converse(session.finished, run) : run(operands);
}

}  // namespace sluice::cli
