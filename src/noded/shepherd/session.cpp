#include "noded/shepherd/session.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/unix_socket.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/plumbing.h"

namespace sluice::node {

Status Session::Begin(const Plan& plan) {
  const std::string& program = plan.session_program();
  if (access(program.c_str(), X_OK) != 0) return SystemFailure(program);
  ASSIGN_OR_RETURN(Conduit sockets, MakeSockets(SOCK_SEQPACKET));
  const pid_t pid = fork();
  if (pid < 0) return SystemFailure(program);
  if (pid == 0) {
    KeepOnly({-1, -1, -1, sockets.theirs.get()});
    fcntl(kKeptFd, F_SETFD, 0);
    BeginSession();
    if (fork() == 0) Exec(program, {program, plan.owner().name()}, {});
    _exit(EXIT_SUCCESS);
  }
  waitpid(pid, nullptr, 0);
  socket_ = std::move(sockets.ours);
  return {};
}

void Session::End() {
  if (socket_.valid()) shutdown(socket_.get(), SHUT_WR);
}

void Session::Watch(Poller& poller) {
  poller.Add(socket_.get(), POLLIN, [this] {
    const std::optional<std::string> packet = ReceivePacket(socket_.get());
    if (!packet) socket_.Reset();
    if (answer_) return;
    answer_.emplace();
    if (!packet || !answer_->ParseFromString(*packet)) answer_->set_refusal("a module has crashed");
  });
}

}  // namespace sluice::node
