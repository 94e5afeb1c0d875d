#include "ctld/store/backup.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "ctld/store/schema.h"
#include "ctld/store/sqlite.h"
#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

namespace fs = std::filesystem;

Status Copy(const Fd& from, const Fd& to) {
  std::string buffer(size_t{1} << 20, '\0');
  for (ssize_t count = 0; (count = read(from.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) return SystemFailure("reading");
    RETURN_IF_REFUSED(WriteAll(to.get(), std::string_view(buffer).substr(0, count)));
  }
  return {};
}

}  // namespace

Draft::Draft(std::string path) : path_(std::move(path)) {
  Remove();
  file_.Reset(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

Status Draft::KeepAs(const std::string& path) {
  if (fsync(file_.get()) != 0 || rename(path_.c_str(), path.c_str()) != 0)
    return SystemFailure(path);
  return SyncFolder(fs::path(path).parent_path());
}

void Draft::Remove() const {
  for (const char* suffix : {"", "-journal", "-wal", "-shm"}) unlink((path_ + suffix).c_str());
}

Result<Fd> BackUpSqlite(Database& database, const StateFolder& folder) {
  // The live store must not be the one that finds the disk full.
  constexpr uintmax_t kMargin = uintmax_t{64} << 20;
  std::error_code error;
  const uintmax_t size = fs::file_size(folder.database_path(), error);
  if (const fs::space_info space = fs::space(folder.database_path(), error);
      !error && space.capacity > 0 && space.available < size + kMargin) {
    return Failure("a backup needs {} MB free in StateSaveLocation", (size + kMargin) >> 20);
  }
  Draft copy(folder.database_path() + ".backup");
  if (!copy.file().valid()) return SystemFailure(copy.path());
  RETURN_IF_REFUSED(database.Run("VACUUM INTO CAST(? AS TEXT)", {copy.path()}));
  return std::move(copy.file());
}

Status BackUpByRows(Database& database, const std::string& cluster, Draft& draft) {
  if (!draft.file().valid()) return SystemFailure(draft.path());
  ASSIGN_OR_RETURN(const auto copy, OpenSqlite(draft.path()));
  return copy->Transaction([&]() -> Status {
    RETURN_IF_REFUSED(Migrate(*copy, cluster));
    return CopyTables(database, *copy);
  });
}

Status Unpack(const Fd& backup, const std::string& cluster, Draft& draft) {
  if (!draft.file().valid()) return SystemFailure(draft.path());
  RETURN_IF_REFUSED(Copy(backup, draft.file()));
  ASSIGN_OR_RETURN(const auto database, OpenSqlite(draft.path()));
  const Result<int64_t> format = database->Format();
  const Result<int64_t> sound =
      database->Integer("SELECT COUNT(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'");
  if (!format.ok() || *format == 0 || !sound.ok() || *sound == 0)
    return Failure("is damaged, or is not a backup").Hint("`sluice backup FILE` makes one");
  return database->Transaction([&]() -> Status {
    RETURN_IF_REFUSED(Migrate(*database, cluster));
    core::Changes mark;
    mark.records[core::kRestoredMark] = "";
    RETURN_IF_REFUSED(WriteChanges(*database, mark));
    return RenewStoreId(*database);
  });
}

}  // namespace sluice::store
