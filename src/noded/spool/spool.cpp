#include "noded/spool/spool.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/auth/credential.h"
#include "common/auth/token.h"
#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAttemptPrefix = "job_";
constexpr std::string_view kRootPrefix = "sluice-";
constexpr uint32_t kFormat = 1;

// Its jobs may still be running, and this release could neither see nor end them.
Status RefuseLaterFormats(const fs::path& spool_dir) {
  std::error_code error;
  for (fs::directory_iterator entry(spool_dir, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kRootPrefix)) continue;
    const uint32_t format = ParseNumber<uint32_t>(name.substr(kRootPrefix.size())).value_or(0);
    if (format <= kFormat) continue;
    return Failure("SlurmdSpoolDir: {} has format {}, and this release reads up to format {}",
                   entry->path().string(), format, kFormat)
        .Hint("run the release that wrote it, or remove the folder once the node has no jobs");
  }
  return {};
}

}  // namespace

std::string AttemptKey::Name() const {
  return fmt::format("{}{}-{}-{}", kAttemptPrefix, job_id, number,
                     auth::ToHex(Digest(store_id).substr(0, 4)));
}

Result<Spool> Spool::Open(const std::string& spool_dir) {
  RETURN_IF_REFUSED(RefuseLaterFormats(spool_dir));
  Spool spool;
  std::error_code error;
  spool.root_ = fs::absolute(spool_dir, error) / fmt::format("{}{}", kRootPrefix, kFormat);
  fs::create_directories(spool.root_, error);
  if (error) return Failure("SlurmdSpoolDir: {}: {}", spool.root_, error.message());
  // Whoever could write here could have a shepherd run anything.
  struct stat info {};
  if (lstat(spool.root_.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) ||
      info.st_uid != geteuid() || (info.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return Failure("SlurmdSpoolDir: {} must be a folder that only this user can write to",
                   spool.root_);
  }

  // A symbolic link, since that is made whole or not at all.
  const std::string id_path = spool.PathOf("id");
  if (symlink(auth::ToHex(RandomBytes(8)).c_str(), id_path.c_str()) != 0 && errno != EEXIST) {
    return SystemFailure(id_path);
  }
  const std::string id = fs::read_symlink(id_path, error);
  if (error) return Failure("{}: {}", id_path, error.message());
  ASSIGN_OR_RETURN(const std::string boot, ReadFile("/proc/sys/kernel/random/boot_id"));
  spool.incarnation_ = fmt::format("{}/{}", Trim(boot), id);
  return spool;
}

std::string Spool::PathOf(std::string_view name) const { return fmt::format("{}/{}", root_, name); }

std::vector<std::string> Spool::AttemptFolders() const {
  std::vector<std::string> folders;
  std::error_code error;
  for (fs::directory_iterator entry(root_, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kAttemptPrefix))
      folders.push_back(entry->path());
  }
  return folders;
}

Status Spool::CheckRoom() const {
  // The largest script is there twice, and its environment once.
  constexpr uint64_t kBytes = uint64_t{16} << 20;
  constexpr uint64_t kFiles = 16;
  struct statvfs disk {};
  if (statvfs(root_.c_str(), &disk) != 0) return {};
  if (disk.f_bavail * disk.f_frsize >= std::min(kBytes, disk.f_blocks * disk.f_frsize / 4) &&
      (disk.f_files == 0 || disk.f_favail >= kFiles)) {
    return {};
  }
  return Failure("The disk of SlurmdSpoolDir {} is full", fs::path(root_).parent_path().string());
}

}  // namespace sluice::node
