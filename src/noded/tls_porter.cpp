#include "noded/tls_porter.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"
#include "common/tls/relay.h"

namespace sluice::node {

Result<TlsPorter> TlsPorter::Start(const std::string& program, const Settings& settings) {
  const tls::Certificate certificate = tls::NodeCertificate(settings);
  TlsPorter porter;
  porter.command_ = {program, certificate.file, certificate.key_file,
                     fmt::to_string(settings.slurmd_timeout.count())};
  RETURN_IF_REFUSED(porter.Spawn());
  return porter;
}

Status TlsPorter::Spawn() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return SystemFailure("socketpair");
  socket_.Reset(ends[0]);
  Fd theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  std::vector<char*> arguments(command_.size() + 1);
  std::ranges::transform(command_, arguments.begin(),
                         [](std::string& word) { return word.data(); });
  errno = posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
  const Status spawned = errno == 0 ? Status() : SystemFailure(command_[0]);
  posix_spawn_file_actions_destroy(&actions);
  RETURN_IF_REFUSED(spawned);
  theirs.Reset();
  const std::string word = ReceivePacket(socket_.get()).value_or("sluice-tls has died");
  return word == "ready" ? Status() : Failure("{}", word);
}

Result<Fd> TlsPorter::Unwrap(const Fd& outer) {
  ASSIGN_OR_RETURN(tls::Ends ends, tls::EndsFor(outer));
  const auto send = [&] {
    return SendPacket(socket_.get(), "outer", outer.get()) &&
           SendPacket(socket_.get(), "inner", ends.inner.get());
  };
  if (!send()) {
    if (errno != EPIPE && errno != ECONNRESET) return SystemFailure("sluice-tls");
    log::Warning("sluice-tls has died; starting another");
    waitpid(pid_, nullptr, WNOHANG);
    RETURN_IF_REFUSED(Spawn());
    if (!send()) return SystemFailure("sluice-tls");
  }
  return std::move(ends.plain);
}

}  // namespace sluice::node
