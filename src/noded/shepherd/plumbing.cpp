#include "noded/shepherd/plumbing.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace sluice::node {
namespace {

Result<Conduit> Finish(Conduit conduit, const Plan::Owner& owner) {
  if (fcntl(conduit.ours.get(), F_SETFL, O_NONBLOCK) != 0 ||
      (geteuid() == 0 && fchown(conduit.theirs.get(), owner.uid(), -1) != 0)) {
    return SystemFailure("cannot prepare the tasks' streams");
  }
  return conduit;
}

}  // namespace

Result<Conduit> MakePipe(const Plan::Owner& owner, bool to_task) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return SystemFailure("cannot make a pipe");
  return Finish({Fd(ends[to_task ? 1 : 0]), Fd(ends[to_task ? 0 : 1])}, owner);
}

Result<Conduit> MakeTerminal(const Plan::Owner& owner, bool raw) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Conduit conduit{Fd(posix_openpt(kFlags))};
  if (conduit.ours.valid() && unlockpt(conduit.ours.get()) == 0)
    conduit.theirs.Reset(ioctl(conduit.ours.get(), TIOCGPTPEER, kFlags));
  if (!conduit.theirs.valid()) return SystemFailure("cannot make a pseudo-terminal");
  if (termios modes{}; raw && tcgetattr(conduit.theirs.get(), &modes) == 0) {
    cfmakeraw(&modes);
    tcsetattr(conduit.theirs.get(), TCSANOW, &modes);
  }
  return Finish(std::move(conduit), owner);
}

Result<Conduit> MakeSockets(int type) {
  int ends[2];
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0) return SystemFailure("socketpair");
  return Conduit{Fd(ends[0]), Fd(ends[1])};
}

void Resize(const Fd& terminal, const LaunchTasks::Terminal& size) {
  const winsize window{static_cast<uint16_t>(size.rows()), static_cast<uint16_t>(size.columns())};
  ioctl(terminal.get(), TIOCSWINSZ, &window);
}

Result<Fd> Duplicate(const Fd& fd) {
  Fd copy(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return SystemFailure("cannot prepare the tasks' streams");
  return copy;
}

}  // namespace sluice::node
