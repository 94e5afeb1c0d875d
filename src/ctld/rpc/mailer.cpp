#include "ctld/rpc/mailer.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/file.h"
#include "common/daemon/log.h"

namespace sluice::rpc {
namespace {

constexpr size_t kMaxWaiting = 100'000;
constexpr int kPatienceMilliseconds = 30'000;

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
  if (error != 0) return SystemFailure("MailProg " + arguments.front());
  return child;
}

Status Deliver(const std::string& program, core::Mail mail) {
  mail.environment.emplace_back("PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
  if (const char* config = getenv("SLURM_CONF")) {
    mail.environment.push_back(fmt::format("SLURM_CONF={}", config));
  }
  ASSIGN_OR_RETURN(const pid_t child,
                   Spawn({program, "-s", mail.subject, mail.address}, std::move(mail.environment)));
  const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  pollfd ended{.fd = handle.get(), .events = POLLIN};
  if (handle.valid() && poll(&ended, 1, kPatienceMilliseconds) == 0) kill(-child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return Failure("MailProg {} hung or was killed", program);
  if (status != 0) return Failure("MailProg {} exited with {}", program, WEXITSTATUS(status));
  return {};
}

}  // namespace

void Mailer::Send(const std::string& program, const core::Mail& mail) {
  if (waiting_ >= kMaxWaiting) {
    return log::Warning("mail to {} is dropped, since MailProg does not keep up", mail.address);
  }
  ++waiting_;
  worker_.Post([this, program, mail] {
    --waiting_;
    const Status sent = stopping_ ? Failure("the controller is stopping") : Deliver(program, mail);
    if (!sent.ok()) log::Warning("no mail to {}: {}", mail.address, sent.refusal().ToString());
  });
}

}  // namespace sluice::rpc
