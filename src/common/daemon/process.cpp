#include "common/daemon/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "common/base/strings.h"
#include "common/base/unix_socket.h"

namespace sluice {

Result<Startup> Startup::Begin(bool foreground) {
  Startup startup;
  if (foreground) return startup;
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return SystemFailure("socketpair");
  }
  const Fd child(ends[0]);
  startup.parent_.Reset(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return SystemFailure("fork");
  if (pid > 0) {
    startup.parent_.Reset();
    if (ReceivePacket(child.get())) _exit(0);
    // The socket closes before the daemon has said why it gives up.
    waitpid(pid, nullptr, 0);
    _exit(1);
  }
  setsid();
  return startup;
}

void Startup::Ready() {
  if (!parent_.valid()) return;
  const Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), stream);
  SendPacket(parent_.get(), "ready");
  parent_.Reset();
}

Signals::Signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR2}) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  fd_.Reset(signalfd(-1, &signals, SFD_CLOEXEC));
}

Signals::Meaning Signals::Next() const {
  signalfd_siginfo info{};
  if (read(fd_.get(), &info, sizeof info) <= 0) return Meaning::kNone;
  if (info.ssi_signo == SIGHUP) return Meaning::kReconfigure;
  return info.ssi_signo == SIGUSR2 ? Meaning::kReopenLog : Meaning::kStop;
}

void RaiseFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int ExitStatusFor(const Status& outcome) {
  if (outcome.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "{}: fatal: {}\n", program_invocation_short_name, outcome.refusal().message());
  for (const std::string& hint : outcome.refusal().hints()) {
    fmt::print(stderr, "{}: hint: {}\n", program_invocation_short_name, hint);
  }
  return EXIT_FAILURE;
}

Result<PidFile> PidFile::Create(const std::string& path) {
  while (true) {
    Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!file.valid()) return SystemFailure("cannot open the pid file " + path);
    // A record lock, which a forked child does not share and so cannot keep past our death.
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(file.get(), F_SETLK, &lock) != 0) {
      if (errno != EAGAIN && errno != EACCES) return SystemFailure(path);
      const Result<std::string> holder = ReadAll(file.get());
      return Failure("already running as process {}, which holds {}",
                     holder.ok() ? Trim(*holder) : "?", path);
    }
    // The last holder may have removed it between our opening and locking it.
    struct stat info {};
    if (fstat(file.get(), &info) == 0 && info.st_nlink == 0) continue;
    if (ftruncate(file.get(), 0) != 0) return SystemFailure(path);
    // The lock is what counts, and a daemon that is kept from starting cannot free any space.
    Status written = WriteAll(file.get(), fmt::format("{}\n", getpid()));
    if (!written.ok() && errno != ENOSPC) return std::move(written).refusal().At(path);
    return PidFile(path, std::move(file));
  }
}

PidFile::PidFile(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

PidFile::~PidFile() {
  if (lock_.valid()) unlink(path_.c_str());
}

}  // namespace sluice
