#include "noded/site_program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/strings.h"
#include "common/daemon/log.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// In a session of its own, with nothing of the daemon's.
Result<pid_t> Spawn(const std::string& command, const Site& site) {
  const std::vector<std::string_view> words = SplitList(command, ' ');
  std::vector<std::string> arguments(words.begin(), words.end());
  if (words.empty() || access(command.c_str(), F_OK) == 0) arguments = {command};
  std::vector<std::string> environment = {
      "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
      "SLURM_CONF=" + site.settings.path, "SLURMD_NODENAME=" + site.node.name};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, arguments.front().c_str(), &actions, &attributes,
                                Pointers(arguments).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) return SystemFailure(arguments.front());
  return pid;
}

}  // namespace

SiteProgram::~SiteProgram() {
  if (pid_ != 0 && limit_.count() > 0) kill(-pid_, SIGKILL);
}

void SiteProgram::Run(const std::string& command, Duration limit, const Site& site,
                      EventLoop::Task then) {
  if (pid_ != 0) return log::Debug("{} is still running", key_);
  then_ = std::move(then);
  const Result<pid_t> pid = Spawn(command, site);
  if (!pid.ok()) {
    log::Error("{}: {}", key_, pid.refusal().ToString());
    return Finish();
  }
  pid_ = *pid;
  limit_ = limit;
  start_ = std::chrono::steady_clock::now();
  killed_ = false;
  Watch(milliseconds{1});
}

void SiteProgram::Watch(milliseconds pause) {
  if (int status = 0; waitpid(pid_, &status, WNOHANG) != 0) {
    pid_ = 0;
    if (WIFEXITED(status) && status != 0)
      log::Error("{} exited with {}", key_, WEXITSTATUS(status));
    if (WIFSIGNALED(status) && !killed_) log::Error("{} died of signal {}", key_, WTERMSIG(status));
    return Finish();
  }
  if (!killed_ && limit_.count() > 0 && std::chrono::steady_clock::now() >= start_ + limit_) {
    log::Error("{} is killed, since it has not ended within {} s", key_, limit_.count());
    kill(-pid_, SIGKILL);
    killed_ = true;
    Finish();
  }
  loop_.After(pause, [this, pause] { Watch(std::min(2 * pause, milliseconds{200})); });
}

void SiteProgram::Finish() {
  if (then_) loop_.Post(std::exchange(then_, {}));
}

}  // namespace sluice::node
