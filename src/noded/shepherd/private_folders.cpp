#include "noded/shepherd/private_folders.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/base/unix_socket.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/plumbing.h"

namespace sluice::node {
namespace {

// The root comes last. A daemon in a chroot has another than its namespace.
constexpr const char* kHeld[] = {"/proc/self/ns/ipc", "/proc/self/ns/mnt", "/"};

std::string BackingOf(const Plan::PrivateFolders& folders, int index) {
  return fmt::format("{}/{}", folders.store(), index);
}

Result<Fd> OpenFolder(const std::string& path) {
  Fd folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder.valid()) return SystemFailure(path);
  return folder;
}

Status Bind(const Fd& source, const std::string& place) {
  const std::string path = fmt::format("/proc/self/fd/{}", source.get());
  if (mount(path.c_str(), place.c_str(), nullptr, MS_BIND, nullptr) == 0) return {};
  return SystemFailure("cannot mount " + place);
}

Status Furnish(const std::string& attempt_folder, const Plan::PrivateFolders& folders) {
  // As a slave it follows the host's mounts, and pins none that the host has dropped.
  if (unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return SystemFailure("cannot make the job's namespaces");
  }
  // Only root can reach what is in it, so nobody can swap a folder for a link.
  if (mkdir(folders.store().c_str(), 0700) != 0) return SystemFailure(folders.store());
  // All are opened first, since a mount may cover them.
  ASSIGN_OR_RETURN(const Fd spool, OpenFolder(attempt_folder));
  std::vector<Fd> backings;
  for (int index = 0; index < folders.places_size(); ++index) {
    const std::string path = BackingOf(folders, index);
    if (mkdir(path.c_str(), 0700) != 0 || chmod(path.c_str(), 01777) != 0)
      return SystemFailure(path);
    ASSIGN_OR_RETURN(backings.emplace_back(), OpenFolder(path));
  }
  for (int index = 0; index < folders.places_size(); ++index) {
    const std::string& place = folders.places(index);
    if (place != "/dev/shm") {
      RETURN_IF_REFUSED(Bind(backings[index], place));
    } else if (mount("tmpfs", place.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0) {
      return SystemFailure("cannot mount " + place);
    }
  }
  if (access(attempt_folder.c_str(), F_OK) == 0) return {};
  std::error_code shown_by_bind;
  std::filesystem::create_directories(attempt_folder, shown_by_bind);
  return Bind(spool, attempt_folder);
}

// Sends each of kHeld, or else why not.
[[noreturn]] void RunFurnisher(const std::string& folder, const Plan& plan, int socket) {
  const Status done = Furnish(folder, plan.private_folders());
  for (const char* path : kHeld) {
    const Fd held(done.ok() ? open(path, O_RDONLY) : -1);
    SendPacket(socket, done.ok() ? path : done.refusal().message(), held.get());
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

Status PrivateFolders::Create(const std::string& folder, Plan& plan) {
  ASSIGN_OR_RETURN(Conduit sockets, MakeSockets(SOCK_SEQPACKET));
  const pid_t pid = fork();
  if (pid < 0) return SystemFailure("cannot make the job's namespaces");
  if (pid == 0) RunFurnisher(folder, plan, sockets.theirs.get());
  sockets.theirs.Reset();
  waitpid(pid, nullptr, 0);
  for (size_t i = 0; i < std::size(kHeld); ++i) {
    Fd& held = held_.emplace_back();
    const std::optional<std::string> said = ReceivePacket(sockets.ours.get(), &held);
    if (!held.valid()) return Failure("job_container/tmpfs: {}", said.value_or("no answer"));
  }
  const auto path = [](const Fd& fd) { return fmt::format("/proc/{}/fd/{}", getpid(), fd.get()); };
  plan.add_namespaces(path(held_[0]));
  plan.add_namespaces(path(held_[1]));
  plan.set_root(path(held_[2]));
  return {};
}

bool PrivateFolders::Release(const Plan& plan) {
  held_.clear();
  if (!plan.has_private_folders()) return true;
  const Plan::PrivateFolders& folders = plan.private_folders();
  // Where users can write to BasePath, one of them may have taken the name.
  struct stat info {};
  if (lstat(folders.store().c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != 0)
    return true;
  for (int index = 0; index < folders.places_size(); ++index)
    rmdir(BackingOf(folders, index).c_str());
  return rmdir(folders.store().c_str()) == 0 || errno == ENOENT;
}

bool EnterNamespaces(const Plan& plan) {
  if (plan.namespaces().empty()) return true;
  const Fd root(open(plan.root().c_str(), O_PATH));
  // The mount namespace is the last, so the others' paths still hold.
  for (const std::string& path : plan.namespaces()) {
    if (const Fd space(open(path.c_str(), O_RDONLY)); setns(space.get(), 0) != 0) return false;
  }
  return fchdir(root.get()) == 0 && chroot(".") == 0;
}

void ExecRemoval(const Plan& plan) {
  Detach();
  // It follows no link, and copes with a tree of any depth.
  Exec("/bin/rm", {"rm", "-rf", "--one-file-system", "--", plan.private_folders().store()}, {});
  _exit(kCannotRun);
}

}  // namespace sluice::node
