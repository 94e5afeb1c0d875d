#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <utility>

#include "cli/commands/commands.h"
#include "cli/options/components.h"
#include "cli/options/inheritance.h"
#include "cli/steps/allocation.h"
#include "cli/steps/child.h"
#include "cli/steps/task_tally.h"
#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/job/job_variables.h"

namespace sluice::cli {
namespace {

constexpr Syntax kSyntax{.synopsis = "[OPTION...] [: OPTION...] [COMMAND [ARGUMENT...]]",
                         .help_letter = 'h',
                         .usage_status = 255,
                         .stops_at_operand = true};
// After a wait this long, the user may be looking elsewhere.
constexpr Duration kLongWait{10};

struct Order {
  JobOptions overall;
  std::vector<JobOptions> components;
  std::vector<std::string> command;
  std::string environment;
};

Verdict Prepare(Words words, Client& client, Order& order) {
  const JobTable table(kSyntax, SallocOptionRows());
  std::vector<ComponentWords> parts;
  RETURN_IF_REFUSED(table.ApplyEnvironment(order.overall));
  RETURN_IF_REFUSED(SplitComponents(table, words, ":", false, parts, order.overall));
  order.command = parts.back().operands;
  RETURN_IF_REFUSED(CheckClusters(order.overall.clusters, client));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());

  JobOptions options;
  const bool detached = order.overall.no_shell;
  options.spec.set_name(detached ? "no-shell" : "interactive");
  options.spec.set_kind(detached ? v1::JobSpec::KIND_DETACHED : v1::JobSpec::KIND_ATTENDED);
  options.spec.set_submit_line(words.empty() ? "salloc" : "salloc " + Join(words, " "));
  for (const ComponentWords& part : parts) {
    RETURN_IF_REFUSED(ApplyEnvironmentAndWords(table, part.options, options));
    RETURN_IF_REFUSED(FinishJobOptions(options));
    RETURN_IF_REFUSED(DescribeSubmitter(options, *settings));
    options = NextComponent(order.components.emplace_back(options));
  }
  return ExportEnvironment(order.components.front(), environ, order.environment);
}

std::vector<std::string> DefaultCommand(const Settings& settings) {
  if (settings.launch_parameters.Has("use_interactive_step")) {
    std::error_code ignored;
    // The options are a shell's words, since they name $SHELL.
    return {"/bin/sh", "-c", "exec \"$0\" srun " + settings.interactive_step_options,
            std::filesystem::read_symlink("/proc/self/exe", ignored)};
  }
  const std::string login_shell = FindUser(getuid()).value_or(User{}).shell;
  return {Or(Variable("SHELL"), Or(login_shell, "/bin/sh"))};
}

std::vector<std::string> Environment(const Order& order, const Allocation& allocation,
                                     const Settings& settings) {
  Variables out;
  AddJobIdentity(allocation.jobs().front(), settings, out);
  AddJobRequest(allocation.jobs().front(), out);
  for (const v1::Job& job : allocation.jobs()) {
    if (job.status().has_het()) AddJobComponent(job, settings, out);
  }
  out.Inherit(order.environment, true);
  AddLauncherArguments(out);
  return out.Entries();
}

// The command as the terminal's foreground job. salloc gets the terminal back as it was.
class Foreground {
 public:
  Foreground() : active_(tcgetpgrp(STDIN_FILENO) == getpgrp()) {
    if (active_) tcgetattr(STDIN_FILENO, &modes_);
  }

  bool active() const { return active_; }

  void TakeBack() const {
    if (!active_) return;
    GiveTerminalTo(getpgrp());
    tcsetattr(STDIN_FILENO, TCSANOW, &modes_);
  }

  // The shell that started salloc is to see the command's stop as salloc's own.
  void StopWith(pid_t command) {
    if (!active_) return;
    GiveTerminalTo(getpgrp());
    raise(SIGTSTP);
    if (tcgetpgrp(STDIN_FILENO) == getpgrp()) GiveTerminalTo(command);
    kill(-command, SIGCONT);
  }

 private:
  bool active_;
  termios modes_{};
};

void TellOfEnd(const Allocation& allocation) {
  Say(allocation.state() == v1::JOB_TIMEOUT
          ? fmt::format("Job {} has exceeded its time limit and its allocation has been revoked.",
                        allocation.id())
          : fmt::format("Job allocation {} has been revoked.", allocation.id()));
}

// How the command ended. After SIGHUP it is not waited for.
v1::ExitStatus AwaitCommand(pid_t command, const JobOptions& options, Foreground& foreground,
                            Allocation& allocation, SignalQueue& signals) {
  const pid_t target = foreground.active() ? -command : command;
  for (bool told = false;;) {
    AwaitReadable({signals.fd(), allocation.fd()});
    allocation.Refresh();
    if (allocation.ended() && !std::exchange(told, true)) {
      if (!options.quiet) TellOfEnd(allocation);
      const int usual = foreground.active() ? SIGHUP : SIGTERM;
      if (const auto signal = options.kill_command) kill(target, *signal != 0 ? *signal : usual);
    }
    for (const int signal : signals.Take()) {
      if (signal == SIGTERM || signal == SIGHUP) kill(target, signal);
      if (signal == SIGHUP) return ExitOf(SIGHUP);
    }
    int status = 0;
    if (waitpid(command, &status, WNOHANG | WUNTRACED) != command) continue;
    if (!WIFSTOPPED(status)) return ExitOf(status);
    foreground.StopWith(command);
  }
}

Verdict RunCommand(const Order& order, const Settings& settings, Allocation& allocation,
                   SignalQueue& signals, v1::ExitStatus& exit) {
  Foreground foreground;
  ChildProgram program{
      .arguments = order.command.empty() ? DefaultCommand(settings) : order.command,
      .environment = Environment(order, allocation, settings),
      .work_dir = order.components.front().spec.work_dir(),
      .takes_terminal = foreground.active()};
  const auto path = FindProgram(program.arguments.front(), program.work_dir);
  if (!path) return Verdict::Error("Unable to find command \"{}\"", program.arguments.front());
  program.path = *path;
  ASSIGN_OR_RETURN(const pid_t command, StartChild(std::move(program)));
  exit = AwaitCommand(command, order.overall, foreground, allocation, signals);
  foreground.TakeBack();
  const int signal = exit.signal();
  if (signal == 0) return Verdict::Exit(exit.code());
  const bool by_user =
      signal == SIGHUP || signal == SIGINT || signal == SIGKILL || signal == SIGQUIT;
  return Verdict::Exit(by_user ? 0 : 1);
}

}  // namespace

Verdict Salloc(Words words, Client& client) {
  ForgetParentJob();
  Order order;
  RETURN_IF_REFUSED(Prepare(words, client, order));
  const JobOptions& options = order.overall;
  if (options.test_only) return EstimateStart(SubmissionOf(order.components), client);
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());

  SignalQueue signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD});
  const Instant asked = Now();
  Allocation allocation(SubmissionOf(order.components), client);
  RETURN_IF_REFUSED(allocation.AwaitStart(options, signals));
  if (!options.quiet) {
    Say(fmt::format("Granted job allocation {}", allocation.id()));
    for (const v1::Job& job : allocation.jobs()) {
      Say(fmt::format("Nodes {} are ready for job", job.status().nodes()));
    }
  }
  if (options.bell.value_or(Now() > asked + kLongWait) && isatty(STDOUT_FILENO) != 0) {
    WriteTo(STDOUT_FILENO, "\a");
  }
  if (options.no_shell) return {};

  v1::ExitStatus exit;
  exit.set_code(1);
  const int status = RunCommand(order, *settings, allocation, signals, exit).Report();
  if (!options.quiet && !allocation.ended()) {
    Say(fmt::format("Relinquishing job allocation {}", allocation.id()));
  }
  allocation.Relinquish(exit);
  return Verdict::Exit(status);
}

}  // namespace sluice::cli
