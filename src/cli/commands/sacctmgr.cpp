#include <cstdio>

#include "cli/accounts/actions.h"
#include "cli/commands/commands.h"
#include "cli/options/conversation.h"
#include "common/base/version.h"

namespace sluice::cli {
namespace accounts {
namespace {

using Action = Verdict (*)(Session&, Words);

template <Verdict (*kWork)(Draft&, Words)>
Verdict Change(Session& session, Words words) {
  return Commit(session, [&](Draft& draft) { return kWork(draft, words); });
}

// Null where a verb does not go with the entity.
struct Subject {
  Spelling spelling;
  Action show = nullptr;
  Action add = nullptr;
  Action modify = nullptr;
  Action remove = nullptr;
};

// clang-format off
constexpr Subject kSubjects[] = {
  {{"accounts|acct"},
   ShowAccounts, Change<AddAccounts>, Change<ModifyAccounts>, Change<RemoveAccounts>},
  {{"associations", 2}, ShowAssociations},
  {{"clusters", 2},
   ShowClusters, Change<AddClusters>, Change<ModifyClusters>, Change<RemoveClusters>},
  {{"configuration", 3}, ShowConfiguration},
  {{"coordinators", 3}, nullptr, Change<AddCoordinators>, nullptr, Change<RemoveCoordinators>},
  {{"events"}, ShowEvents},
  {{"jobs"}, nullptr, nullptr, ModifyJobs},
  {{"problems"}, ShowProblems},
  {{"qos"}, ShowQos, Change<AddQos>, Change<ModifyQos>, Change<RemoveQos>},
  {{"reservations|resv", 4}, ShowReservations},
  {{"runawayjobs|orphanjobs|lostjobs", 2}, ShowRunawayJobs},
  {{"transactions|txn"}, ShowTransactions},
  {{"tres", 3}, ShowTresTypes},
  {{"users"}, ShowUsers, Change<AddUsers>, Change<ModifyUsers>, Change<RemoveUsers>},
  {{"wckeys"}, ShowWckeys},
  // What Sluice lacks.
  {{"federations"}}, {{"instances"}}, {{"resources", 3}}, {{"stats"}},
};
// clang-format on

Verdict Act(Action Subject::*verb, std::string_view name, std::string_view entities,
            Session& session, Words words) {
  const Subject* subject = words.empty() ? nullptr : FindSpelled(kSubjects, words.front());
  if (subject != nullptr && !subject->show && !subject->add && !subject->modify) {
    return Unsupported(fmt::format("{} {}", name, words.front()));
  }
  if (subject == nullptr || subject->*verb == nullptr) {
    return Verdict::Plain("No valid entity in {} command\nInput line must include {}", name,
                          entities);
  }
  for (const std::string& word : words) {
    if (!IsUtf8(word)) return Verdict::Error("Not in UTF-8: {}", word);
  }
  return (subject->*verb)(session, words.subspan(1));
}

constexpr std::string_view kAddable =
    R"("Account", "Cluster", "Coordinator", "Federation", "QOS", "Resource", or "User")";

Verdict Add(Session& session, Words words) {
  return Act(&Subject::add, "add", kAddable, session, words);
}

Verdict Remove(Session& session, Words words) {
  return Act(&Subject::remove, "delete", kAddable, session, words);
}

Verdict Modify(Session& session, Words words) {
  return Act(&Subject::modify, "modify",
             R"("Account", "Cluster", "Federation", "Job", "QOS", "Resource" or "User")", session,
             words);
}

Verdict Show(Session& session, Words words) {
  return Act(&Subject::show, "list",
             R"("Account", "Association", "Cluster", "Configuration",
"Event", "Federation", "Problem", "QOS", "Resource", "Reservation",
"RunAwayJobs", "Stats", "Transaction", "TRES", "User", or "WCKey")",
             session, words);
}

template <bool Session::*kFlag>
Verdict Switch(Session& session, Words) {
  session.*kFlag = true;
  return {};
}

Verdict NoEffect(Session&, Words) { return {}; }

Verdict Version(Session&, Words) {
  PrintLine("slurm {}", kSlurmVersion);
  return {};
}

// What slurmdbd would read again is the controller's configuration.
Verdict Reconfigure(Session& session, Words) {
  if (session.read_only) return Verdict::Plain("Can't run this command in readonly mode.");
  const auto reply = session.client.Call(kReconfigure, {});
  return reply.ok() ? Verdict() : ExplainRefusal(reply.refusal());
}

Verdict Ping(Session& session, Words) {
  RETURN_IF_REFUSED(session.client.settings());
  const auto [host, answer] = session.client.FindLeader();
  PrintLine("slurmdbd(primary) at {} is {}", host.name, answer.ok() ? "UP" : "DOWN");
  return answer.ok() ? Verdict() : Verdict::Exit(1).Hint("{}", answer.refusal().ToString());
}

void PrintVerbs();

Verdict Help(Session&, Words) {
  PrintVerbs();
  return {};
}

struct Verb {
  Spelling spelling;
  Action run = nullptr;  // Null if Sluice lacks it.
  std::string_view operands;
  std::string_view help;
};

// clang-format off
constexpr Verb kVerbs[] = {
  {{"show|list", 3}, Show, "ENTITY [KEY=VALUE...]", "list records; format=A,B%20 picks columns"},
  {{"add|create", 3}, Add, "ENTITY NAMES [KEY=VALUE...]", "add records"},
  {{"modify|update"}, Modify, "ENTITY NAMES set KEY=VALUE...", "change records; -1 clears a value"},
  {{"delete|remove", 3}, Remove, "ENTITY NAMES [KEY=VALUE...]", "remove records"},
  {{"dump", 3}, Dump, "CLUSTER [file=FILE]", "write a cluster's accounts to a file"},
  {{"load", 2}, Load, "FILE [clean] [cluster=NAME]", "read such a file: all of it, or nothing"},
  {{"ping", 4}, Ping, "", "say whether the controller answers"},
  {{"reconfigure", 4}, Reconfigure, "", "make the daemons read their configuration again"},
  {{"help", 2}, Help, "", "list these commands"},
  {{"exit|quit|end", 4}, Switch<&Session::finished>, "", "stop reading commands"},
  {{"associations", 3}, Switch<&Session::with_associations>},
  {{"readonly", 4}, Switch<&Session::read_only>},
  {{"quiet|verbose", 4}, NoEffect},
  {{"version", 4}, Version},
  {{"archive", 3}}, {{"clear", 3}}, {{"rollup", 2}}, {{"shutdown", 4}},
};
// clang-format on

void PrintVerbs() {
  Print("\nCommands, which may be shortened; without one they are read from standard input:\n");
  for (const Verb& verb : kVerbs) {
    if (verb.help.empty()) continue;
    PrintLine("  {:37} {}", fmt::format("{} {}", verb.spelling.first(), verb.operands), verb.help);
  }
  Print(
      "\nEntities: account, cluster, qos and user; coordinator, to add and delete; job, to "
      "modify;\n"
      "and to show, association, configuration, event, problem, reservation, runawayjobs,\n"
      "transaction, tres and wckey.\n");
}

Verdict Run(Session& session, Words words) {
  const Verb* verb = FindSpelled(kVerbs, words.front());
  if (verb == nullptr) return Verdict::Plain("invalid keyword: {}", words.front());
  if (verb->run == nullptr) return Unsupported(verb->spelling.first());
  return verb->run(session, words.subspan(1));
}

// clang-format off
constexpr Option<Session> kOptions[] = {
  {"immediate", 'i', "", "", "commit without asking", Store<&Session::immediate>},
  {"noheader", 'n', "", "", "no header", Store<&Session::no_header>},
  {"parsable", 'p', "", "", "a | after each field",
   Assign<&Session::style, GridStyle::kTerminated>},
  {"parsable2", 'P', "", "", "a | between fields", Assign<&Session::style, GridStyle::kSeparated>},
  {"associations", 's', "", "", "list accounts and users with their associations",
   Store<&Session::with_associations>},
  {"readonly", 'r', "", "", "refuse to change anything", Store<&Session::read_only>},
  {"quiet", 'Q', "", "", "", Ignore},
  {"verbose", 'v', "", "", "", Ignore},
  {"oneliner", 'o', "", "", "", Ignore},
  {"json", 0, "[PARSER]", "", "", Refuse},
  {"yaml", 0, "[PARSER]", "", "", Refuse},
};
// clang-format on

}  // namespace
}  // namespace accounts

Verdict Sacctmgr(Words words, Client& client) {
  accounts::Session session{.client = client};
  const Syntax syntax{.synopsis = "[OPTION...] [COMMAND]",
                      .help_letter = 'h',
                      .print_more_help = accounts::PrintVerbs};
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(
      OptionTable<accounts::Session>(syntax, accounts::kOptions).Parse(words, session, operands));
  // The wait for an answer cannot see what a buffer has read ahead.
  std::setvbuf(stdin, nullptr, _IONBF, 0);
  const auto run = [&session](Words line) { return accounts::Run(session, line); };
  return operands.empty() ? Converse(session.finished, run) : run(operands);
}

}  // namespace sluice::cli
