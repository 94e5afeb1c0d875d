#include "cli/steps/child.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/format/text.h"
#include "cli/options/option_table.h"
#include "common/base/strings.h"

namespace sluice::cli {

std::optional<std::string> FindProgram(const std::string& name, std::string_view work_dir) {
  std::vector<std::string_view> folders;
  if (name.find('/') == std::string::npos) folders = SplitList(Variable("PATH"), ':');
  folders.emplace_back();
  for (const std::string_view folder : folders) {
    std::string path = std::filesystem::path(work_dir) / folder / name;
    struct stat file {};
    if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

Result<pid_t> StartChild(ChildProgram program) {
  const std::vector<char*> argv = ArgumentVector(program.arguments);
  const std::vector<char*> envp = ArgumentVector(program.environment);
  const std::string complaint =
      fmt::format("{}: error: Unable to run command \"{}\" in {}\n", ProgramName(),
                  Printable(program.path), Printable(program.work_dir));
  // If it were ignored, the child's status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t pid = fork();
  if (pid < 0) return SystemFailure("fork");
  if (pid > 0) return pid;

  // Other threads may hold locks, so nothing from here on allocates.
  if (program.takes_terminal && setpgid(0, 0) == 0) GiveTerminalTo(getpid());
  std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (chdir(program.work_dir.c_str()) == 0) execvpe(program.path.c_str(), argv.data(), envp.data());
  WriteTo(STDERR_FILENO, complaint);
  _exit(1);
}

void GiveTerminalTo(pid_t group) {
  sigset_t stop;
  sigset_t before;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &stop, &before);
  tcsetpgrp(STDIN_FILENO, group);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace sluice::cli
