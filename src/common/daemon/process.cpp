#include "common/daemon/process.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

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
    _exit(ReceivePacket(child.get()) ? 0 : 1);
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
    RETURN_IF_REFUSED(WriteAll(file.get(), fmt::format("{}\n", getpid())));
    return PidFile(path, std::move(file));
  }
}

PidFile::PidFile(std::string path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}

PidFile::~PidFile() {
  if (lock_.valid()) unlink(path_.c_str());
}

}  // namespace sluice
