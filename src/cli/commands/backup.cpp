#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "cli/commands/commands.h"
#include "common/base/file.h"

namespace sluice::cli {
namespace {

Status Download(Client& client, int file) {
  Status written;
  RETURN_IF_REFUSED(client.Stream(kBackup, {}, [&](const v1::BackupPiece& piece) {
    if (written.ok()) written = WriteAll(file, piece.data());
  }));
  return written;
}

// An earlier backup of the same name stays until the new one is whole and on disk.
Status WriteBackup(Client& client, const std::string& path) {
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.valid()) return SystemFailure(path);
  Status status = Download(client, file.get());
  if (status.ok() && (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0))
    status = SystemFailure(path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

}  // namespace

Verdict Backup(Words words, Client& client) {
  ScannedWords scanned;
  RETURN_IF_REFUSED(ScanWords({.synopsis = "backup FILE", .help_letter = 'h'}, {}, words, scanned));
  if (scanned.operands.size() != 1)
    return Verdict::Error("name the file to write, or - for standard output");
  const std::string& path = scanned.operands.front();
  std::error_code error;
  if (path != "-" && std::filesystem::is_other(path, error))
    return Verdict::Error("{} is not a regular file", path).Hint("- writes to standard output");
  RETURN_IF_REFUSED(path == "-" ? Download(client, STDOUT_FILENO) : WriteBackup(client, path));
  return {};
}

}  // namespace sluice::cli
