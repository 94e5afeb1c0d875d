#include "noded/shepherd/reaper.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace sluice::node {

Reaper::Reaper() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  signals_.Reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

std::vector<Death> Reaper::Reap() const {
  for (signalfd_siginfo info; read(signals_.get(), &info, sizeof info) > 0;) {
  }
  std::vector<Death> deaths;
  for (Death death; (death.pid = wait4(-1, &death.status, WNOHANG | __WALL, &death.usage)) > 0;)
    deaths.push_back(death);
  return deaths;
}

}  // namespace sluice::node
