#include "noded/shepherd/task_hooks.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/base/strings.h"
#include "noded/shepherd/as_owner.h"

namespace sluice::node {
namespace {

constexpr size_t kMaxPrologOutput = size_t{4} << 20;

// Returns its status as a shell would give it.
int Run(const TaskHook& hook, const Environment& environment, int output) {
  const pid_t pid = fork();
  if (pid == 0) {
    dup2(output, STDOUT_FILENO);
    Exec(hook.program(), {hook.program()}, environment.entries());
    PrintError(STDERR_FILENO, fmt::format("Could not run {} [{}]: {}", hook.name(), hook.program(),
                                          std::strerror(errno)));
    _exit(EXIT_FAILURE);
  }
  int status = 0;
  if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid) return EXIT_FAILURE;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

std::string ObeyProlog(std::string_view output, Environment& environment) {
  std::string printed;
  for (std::string_view line : Split(output, '\n')) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const auto [verb, rest] = SplitOnce(line, ' ');
    if (!rest) continue;
    if (verb == "print") printed += fmt::format("{}\n", *rest);
    if (verb == "unset") environment.Unset(Trim(*rest));
    if (const auto [name, value] = SplitOnce(*rest, '='); verb == "export" && value)
      environment.Put(fmt::format("{}={}", Trim(name), *value));
  }
  return printed;
}

void RunTaskPrologs(const TaskHooks& prologs, Environment& environment) {
  for (const TaskHook& prolog : prologs) {
    // Not a pipe, which something that the prolog leaves running would keep open.
    const Fd output(memfd_create("prolog", MFD_CLOEXEC));
    const int status = Run(prolog, environment, output.get());
    lseek(output.get(), 0, SEEK_SET);
    const Result<std::string> text = ReadAll(output.get(), kMaxPrologOutput);
    if (text.ok()) (void)WriteAll(STDOUT_FILENO, ObeyProlog(*text, environment));
    if (status == 0 && text.ok()) continue;
    PrintError(STDERR_FILENO, text.ok() ? fmt::format("{} failed status={}", prolog.name(), status)
                                        : fmt::format("output of {}: {}", prolog.name(),
                                                      text.refusal().message()));
    _exit(status == 0 ? EXIT_FAILURE : status);
  }
}

void RunTaskEpilogs(const Plan::Owner& owner, const TaskHooks& epilogs, const std::string& work_dir,
                    const Environment& environment) {
  Detach();
  if (!BecomeOwner(owner).ok() || !EnterWorkDir(work_dir).ok()) _exit(EXIT_FAILURE);
  for (const TaskHook& epilog : epilogs) Run(epilog, environment, STDOUT_FILENO);
  _exit(EXIT_SUCCESS);
}

}  // namespace sluice::node
