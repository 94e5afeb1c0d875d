// One program behind all the commands: it acts by the name that it was called by, or as
// `sluice COMMAND`.
#include <unistd.h>

#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/local/local_cluster.h"
#include "cli/options/summary.h"
#include "cli/site/site_commands.h"
#include "common/base/version.h"

namespace sluice::cli {
namespace {

// A command that has no link of its own speaks as `sluice`.
template <Verdict (*kCommand)(Words, Client&), bool kHasLink = true>
int Run(int argc, char** argv) {
  const std::string_view path = argv[0];
  OpenConsole(kHasLink ? path.substr(path.rfind('/') + 1) : "sluice");
  const std::vector<std::string> words(argv + 1, argv + argc);
  Client client;
  // Running the destructors of protobuf's globals would only cost time.
  _exit(CloseConsole(kCommand(words, client).Report()));
}

struct Command {
  std::string_view name;
  std::string_view summary;
  // Its first argument is its name.
  int (*run)(int argc, char** argv);
};

constexpr Command kCommands[] = {
    {"sbatch", "submit a batch script", Run<Sbatch>},
    {"srun", "run parallel tasks, in a job or in a new one", Run<Srun>},
    {"salloc", "get a job, and run a command or a shell with it", Run<Salloc>},
    {"sattach", "follow the input and output of a running step", Run<Sattach>},
    {"sbcast", "copy a file to the nodes of a job", Run<Sbcast>},
    {"sstat", "list what running steps have used", Run<Sstat>},
    {"squeue", "list the jobs that wait or run", Run<Squeue>},
    {"sinfo", "list partitions and nodes", Run<Sinfo>},
    {"scancel", "cancel or signal jobs", Run<Scancel>},
    {"scontrol", "show and change jobs, nodes, partitions and reservations", Run<Scontrol>},
    {"sacct", "list the history of jobs", Run<Sacct>},
    {"sacctmgr", "show and change accounts, users, QOS and their limits", Run<Sacctmgr>},
    {"sshare", "list the shares and the usage of accounts and users", Run<Sshare>},
    {"sreport", "sum up the usage of a period", Run<Sreport>},
    {"seff", "say how much of its CPUs and memory a job has used", Run<Seff>},
    {"sboost", "move a waiting job to the head of the queue", Run<Sboost>},
    {"sburst", "keep your jobs out of preemptible partitions, or let them in", Run<Sburst>},
    {"sscript", "show a job's script as it was submitted", Run<Sscript>},
    {"sprio", "list what the priorities of waiting jobs are made of", Run<Sprio>},
    {"sfree", "list what is free on each node", Run<Sfree>},
    {"sdiag", "show how busy the controller and its scheduler are", Run<Sdiag>},
    {"strigger", "run a program when something happens to a node or a job", Run<Strigger>},
    {"watch", "print the changes of jobs' states as they happen", Run<Watch, false>},
    {"why", "say what a job waits for, and when it will start", Run<Why, false>},
    {"plan", "draw running jobs, planned jobs and reservations against time", Run<Plan, false>},
    {"ps", "list the processes on a node, and whose they are", Run<Ps, false>},
    {"simulate", "replay a trace of jobs through the scheduler", Run<Simulate, false>},
    {"backup", "write a consistent copy of the controller's store", Run<Backup, false>},
    {"check-config", "check slurm.conf and the files beside it, offline", Run<CheckConfig, false>},
    {"doctor", "check this host's key, clock, cgroups and hardware", Run<Doctor, false>},
    {"up", "start a cluster on this one machine", RunUp},
    {"down", "stop the cluster that `up` has started", RunDown},
};

const Command* FindCommand(std::string_view name) {
  const Command* found = std::ranges::find(kCommands, name, &Command::name);
  return found == std::end(kCommands) ? nullptr : found;
}

Verdict AnswerForSluice(std::string_view word) {
  if (word == "--version" || word == "-V" || word == "version") {
    PrintLine("sluice {}", SluiceVersion());
    return {};
  }
  if (word != "--help" && word != "-h" && word != "help" && !word.empty()) {
    return Verdict::Error("unknown command: {}", word).Hint("sluice --help lists the commands");
  }
  Print("Usage: sluice COMMAND [ARGUMENT...]\n\nCommands, each of which has --help:\n");
  for (const Command& command : kCommands) PrintLine("  {:10} {}", command.name, command.summary);
  return {};
}

int Start(const Command& command, int argc, char** argv) {
  SetSummary(command.summary);
  return command.run(argc, argv);
}

int Main(int argc, char** argv) {
  const std::string_view path = argc > 0 ? argv[0] : "";
  if (const Command* command = FindCommand(path.substr(path.rfind('/') + 1))) {
    return Start(*command, argc, argv);
  }
  const std::string_view word = argc > 1 ? argv[1] : "";
  if (const Command* command = FindCommand(word)) return Start(*command, argc - 1, argv + 1);
  OpenConsole("sluice");
  return CloseConsole(AnswerForSluice(word).Report());
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) { return sluice::cli::Main(argc, argv); }
