#include "ctld/rpc/program.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/file.h"

namespace sluice::rpc {
namespace {

constexpr int kMillisecondsBetweenLooks = 100;

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// In a process group of its own, with none of the controller's files or blocked signals.
Result<pid_t> Spawn(std::vector<std::string> arguments, std::vector<std::string> environment) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments.front().c_str(), &files, &attributes,
                                PointersTo(arguments).data(), PointersTo(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  if (error != 0) return SystemFailure(arguments.front());
  return child;
}

}  // namespace

Status RunProgram(Program program, const std::function<bool()>& give_up) {
  using Clock = std::chrono::steady_clock;
  const std::string path = program.arguments.front();
  program.environment.emplace_back("PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
  if (const char* config = getenv("SLURM_CONF"))
    program.environment.push_back(fmt::format("SLURM_CONF={}", config));
  ASSIGN_OR_RETURN(const pid_t child,
                   Spawn(std::move(program.arguments), std::move(program.environment)));
  const Clock::time_point end =
      program.timeout == Duration{0} ? Clock::time_point::max() : Clock::now() + program.timeout;
  const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  int status = 0;
  bool killed = false;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (!killed && (Clock::now() >= end || give_up())) killed = kill(-child, SIGKILL) == 0;
    pollfd ended{.fd = handle.get(), .events = POLLIN};
    poll(&ended, 1, kMillisecondsBetweenLooks);
  }
  if (killed) return Failure("{} was killed before it had ended", path);
  if (WIFSIGNALED(status)) return Failure("{} died of signal {}", path, WTERMSIG(status));
  if (status != 0) return Failure("{} exited with {}", path, WEXITSTATUS(status));
  return {};
}

}  // namespace sluice::rpc
