#include "ctld/store/state_folder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

namespace sluice::store {
namespace {

constexpr off_t kBallastSize = off_t{16} << 20;
constexpr const char* kBallastName = "/sluice.ballast";

constexpr int64_t kLustre = 0x0bd00bd0;
constexpr int64_t kGpfs = 0x47504653;
constexpr int64_t kBeeGfs = 0x19830326;
constexpr int64_t kNetworkFileSystems[] = {
    NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC,
    FUSE_SUPER_MAGIC, V9FS_MAGIC,       kLustre,          kGpfs,
    kBeeGfs};

// For the owner alone, since the store has users' scripts and environments.
Fd OpenPrivate(const std::string& path) {
  return Fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

}  // namespace

bool HasContent(const std::string& path) {
  struct stat file {};
  return stat(path.c_str(), &file) == 0 && file.st_size > 0;
}

Status SyncFolder(const std::string& path) {
  const Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (fsync(folder.get()) != 0 && errno != EINVAL) return SystemFailure(path);
  return {};
}

Result<std::unique_ptr<StateFolder>> StateFolder::Claim(const std::string& path) {
  auto folder = std::make_unique<StateFolder>();
  folder->path_ = path;
  folder->lock_ = OpenPrivate(path + "/sluice.lock");
  if (!folder->lock_.valid()) {
    return SystemFailure("StateSaveLocation " + path).Hint("SlurmUser must be able to write there");
  }
  if (flock(folder->lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return errno == EWOULDBLOCK ? Failure("another controller is using StateSaveLocation {}", path)
                                : SystemFailure("locking StateSaveLocation " + path);
  }
  struct statfs system {};
  folder->is_on_network_ = fstatfs(folder->lock_.get(), &system) == 0 &&
                           std::ranges::count(kNetworkFileSystems, system.f_type) > 0;
  // A controller must start on a full disk too.
  std::ignore = folder->EnsureBallast();
  return folder;
}

Status StateFolder::EnsureDatabase() const {
  const std::string path = database_path();
  // The key is made after the database's first commit.
  const bool was_in_use = HasContent(path + "-wal") ||
                          (access(path.c_str(), F_OK) == 0 && HasContent(path_ + "/sluice.key"));
  if (was_in_use && !HasContent(path)) {
    return Failure("{} is damaged: it is empty or gone", path)
        .Hint("`sluicectld --restore BACKUP` starts from a backup; to start afresh, move {}* away",
              path);
  }
  if (!OpenPrivate(path).valid()) return SystemFailure(path);
  return SyncFolder(path_);
}

std::string StateFolder::NameForReplaced() const {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}.replaced-{}", database_path(), number);
    if (access(name.c_str(), F_OK) != 0) return name;
  }
}

Result<std::string> StateFolder::SetDatabaseAside() const {
  const std::string path = database_path();
  std::string kept = HasContent(path) ? NameForReplaced() : "";
  // The old store's log must never be applied to a new one.
  for (const std::string_view suffix : {"", "-wal", "-shm"}) {
    const std::string name = path + std::string(suffix);
    const int code = kept.empty() || suffix == "-shm"
                         ? unlink(name.c_str())
                         : rename(name.c_str(), (kept + std::string(suffix)).c_str());
    if (code != 0 && errno != ENOENT) return SystemFailure(name);
  }
  return kept;
}

bool StateFolder::DropBallast() {
  const std::lock_guard lock(mutex_);
  has_ballast_ = false;
  return unlink((path_ + kBallastName).c_str()) == 0;
}

Status StateFolder::EnsureBallast() {
  if (has_ballast_) return {};
  const std::lock_guard lock(mutex_);
  const std::string name = path_ + kBallastName;
  struct statfs system {};
  // Taking the last of the space would only have the next commit give it up again.
  const bool has_room = statfs(path_.c_str(), &system) != 0 || system.f_blocks == 0 ||
                        std::cmp_greater(system.f_bavail * system.f_bsize, 2 * kBallastSize);
  if (has_room || access(name.c_str(), F_OK) == 0) {
    has_ballast_ = posix_fallocate(OpenPrivate(name).get(), 0, kBallastSize) == 0;
  }
  if (has_ballast_) return {};
  unlink(name.c_str());
  return Refusal(Error::kStoreFailed)
      .Hint("the disk of {} is full, and new jobs are refused until it has {} MB free", path_,
            2 * kBallastSize >> 20);
}

}  // namespace sluice::store
