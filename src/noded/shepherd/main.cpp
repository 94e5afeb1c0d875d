// The nursery: a small process that the node's daemon starts once, and that forks a shepherd for
// each Birth on its standard input. Forking this costs a fraction of forking the daemon or starting
// a program, and the shepherds share its pages. It ends after the daemon and its last shepherd.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <set>

#include "common/base/unix_socket.h"
#include "noded/shepherd/process_table.h"
#include "noded/shepherd/shepherd.h"
#include "noded/shepherd/spares.h"

namespace sluice::node {
namespace {

// About a second's worth. What is still there then has been sent SIGKILL and is stuck.
constexpr int kMaxSweeps = 500;

class Nursery {
 public:
  explicit Nursery(Fd daemon) : daemon_(std::move(daemon)) {
    for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
    // Jobs go on when an init system or a careless killall stops the daemon.
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number :
         {SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGUSR1, SIGUSR2, SIGXFSZ}) {
      sigaddset(&signals, number);
    }
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    signals_.Reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  }

  void Run() {
    while (daemon_.valid() || !shepherds_.empty()) {
      Poller poller;
      poller.Add(signals_.get(), POLLIN, [&] { Reap(); });
      const Span patience = spares_.Watch(poller);
      poller.Add(daemon_.get(), POLLIN, [&] { TakeRequest(); });
      poller.Wait(patience);
    }
  }

 private:
  void TakeRequest() {
    Fd listener;
    const std::optional<std::string> packet = ReceivePacket(daemon_.get(), &listener);
    Birth birth;
    if (!packet || !birth.ParseFromString(*packet)) {
      spares_.Dismiss();
      return daemon_.Reset();
    }
    if (birth.uncontained()) {
      adopts_orphans_ = true;
      prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    if (spares_.Employ(*packet, listener)) return;
    // If this fails the socket closes, which tells the daemon.
    const pid_t pid = fork();
    if (pid == 0) BecomeShepherd(std::move(birth), std::move(listener));
    if (pid > 0) shepherds_.insert(pid);
  }

  [[noreturn]] void BecomeShepherd(Birth birth, Fd listener) {
    daemon_.Reset();
    signals_.Reset();
    spares_.Leave();
    while (true) {
      Result<Record> record = ReadRecord(birth.folder());
      if (!record.ok()) _exit(EXIT_FAILURE);
      SetTitle(fmt::format("job {}", record->plan.job_id()));
      RunShepherd(birth.folder(), *std::move(record), std::move(listener));
      // What a hook has left running must not be taken for part of the next job.
      if (HasChildren() || prctl(PR_SET_CHILD_SUBREAPER, 0) != 0) _exit(EXIT_SUCCESS);
      SetTitle("spare");
      listener = Fd();
      const std::optional<std::string> packet = spares_.Await(listener);
      if (!packet || !birth.ParseFromString(*packet)) _exit(EXIT_SUCCESS);
    }
  }

  void Reap() {
    signalfd_siginfo info;
    if (read(signals_.get(), &info, sizeof info) < 0) return;
    bool one_died = false;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (shepherds_.erase(pid) > 0 && status != 0) one_died = true;
    }
    if (one_died && adopts_orphans_) KillOrphans();
  }

  // Without a cgroup, all that tells a dead shepherd's processes is that they have fallen to us.
  void KillOrphans() const {
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      const std::vector<pid_t> orphans = ProcessTable().Beneath(getpid(), shepherds_);
      if (orphans.empty()) return;
      for (const pid_t pid : orphans) kill(pid, SIGKILL);
      usleep(2000);
    }
  }

  Fd daemon_;
  Fd signals_;
  // With the spares.
  std::set<pid_t> shepherds_;
  Spares spares_;
  bool adopts_orphans_ = false;
};

}  // namespace
}  // namespace sluice::node

int main() {
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_SEQPACKET) {
    std::fputs("sluice-shepherd: only sluiced runs this program\n", stderr);
    return EXIT_FAILURE;
  }
  // Whatever the daemon or its starter left open must not reach a job.
  closefrom(STDERR_FILENO + 1);
  sluice::Fd daemon(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  {
    const sluice::Fd null(open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), stream);
  }
  if (chdir("/") != 0) return EXIT_FAILURE;
  sluice::node::Nursery(std::move(daemon)).Run();
  return EXIT_SUCCESS;
}
