#include "noded/nursery.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/unix_socket.h"
#include "common/daemon/log.h"
#include "noded/cgroup_tree.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

Result<Nursery> Nursery::Start(std::string program, std::string node, bool use_cgroups,
                               std::string delegated_cgroup) {
  Nursery nursery;
  nursery.program_ = std::move(program);
  nursery.node_ = std::move(node);
  nursery.use_cgroups_ = use_cgroups;
  nursery.delegated_cgroup_ = std::move(delegated_cgroup);
  RETURN_IF_REFUSED(nursery.Spawn());
  return nursery;
}

Status Nursery::Spawn() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return SystemFailure("socketpair");
  socket_.Reset(ends[0]);
  const Fd theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  // Each shepherd writes its job's id over this, so it has to be long enough for that.
  std::string title = "sluice-shepherd: nursery of node " + node_;
  char* const arguments[] = {title.data(), nullptr};
  const int error = posix_spawn(&pid_, program_.c_str(), &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    pid_ = 0;
    errno = error;
    return SystemFailure(program_);
  }

  const Result<std::string> tree =
      use_cgroups_ ? EnterCgroupTree(node_, delegated_cgroup_, pid_) : Failure("no_cgroups is set");
  cgroup_tree_ = tree.ok() ? *tree : "";
  if (tree.ok()) {
    log::Info("jobs run in cgroups under {}", *tree);
  } else {
    log::Warning("jobs get no cgroups ({}); their shepherds still end all that they start",
                 tree.refusal().message());
  }
  return {};
}

Status Nursery::Request(const std::string& folder, const Fd& listener) {
  Birth birth;
  birth.set_folder(folder);
  birth.set_uncontained(cgroup_tree_.empty());
  const std::string packet = birth.SerializeAsString();
  if (SendPacket(socket_.get(), packet, listener.get())) return {};
  if (errno == EPIPE || errno == ECONNRESET) {
    log::Warning("the shepherds' nursery has died; starting another");
    if (pid_ != 0) waitpid(pid_, nullptr, 0);
    RETURN_IF_REFUSED(Spawn());
    if (SendPacket(socket_.get(), packet, listener.get())) return {};
  }
  return SystemFailure("cannot ask for a shepherd");
}

void Nursery::Dismiss() {
  socket_.Reset();
  // It outlasts a shepherd that is keeping an outcome for want of room in the spool.
  constexpr int kMostMilliseconds = 2000;
  for (int i = 0; pid_ != 0 && i < kMostMilliseconds && waitpid(pid_, nullptr, WNOHANG) == 0; ++i)
    usleep(1000);
  if (!cgroup_tree_.empty()) RemoveCgroupTree(cgroup_tree_);
}

}  // namespace sluice::node
