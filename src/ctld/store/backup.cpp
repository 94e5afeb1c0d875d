#include "ctld/store/backup.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "ctld/store/schema.h"
#include "ctld/store/store.h"
#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

namespace fs = std::filesystem;

// A file beside the store that is gone when this is, unless it has been renamed.
class Draft {
 public:
  explicit Draft(std::string path) : path_(std::move(path)) {
    Remove();
    file_.Reset(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  }
  Draft(const Draft&) = delete;
  ~Draft() { Remove(); }

  const std::string& path() const { return path_; }
  Fd& file() { return file_; }

 private:
  void Remove() const {
    for (const char* suffix : {"", "-journal", "-wal", "-shm"}) unlink((path_ + suffix).c_str());
  }

  std::string path_;
  Fd file_;
};

Status Copy(const Fd& from, const Fd& to) {
  std::string buffer(size_t{1} << 20, '\0');
  for (ssize_t count = 0; (count = read(from.get(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0) return SystemFailure("reading");
    RETURN_IF_REFUSED(WriteAll(to.get(), std::string_view(buffer).substr(0, count)));
  }
  return {};
}

Status MakeReady(const std::string& path, const std::string& cluster) {
  ASSIGN_OR_RETURN(Database database, Database::Open(path, false));
  const Result<int64_t> format = database.Integer("PRAGMA user_version");
  const Result<int64_t> sound =
      database.Integer("SELECT COUNT(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'");
  if (!format.ok() || *format == 0 || !sound.ok() || *sound == 0)
    return Failure("is damaged, or is not a backup").Hint("`sluice backup FILE` makes one");
  RETURN_IF_REFUSED(PrepareSchema(database, cluster));
  return database.Transaction([&]() -> Status {
    core::Changes mark;
    mark.records[core::kRestoredMark] = "";
    RETURN_IF_REFUSED(WriteChanges(database, mark));
    return RenewStoreId(database);
  });
}

}  // namespace

Result<Fd> CopyDatabase(Database& database, const StateFolder& folder) {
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

Result<std::string> RestoreSqliteStore(const std::string& folder, const std::string& cluster,
                                       const Fd& backup) {
  ASSIGN_OR_RETURN(const std::unique_ptr<StateFolder> claimed, StateFolder::Claim(folder));
  const std::string path = claimed->database_path();
  Draft draft(path + ".restoring");
  if (!draft.file().valid()) return SystemFailure(draft.path());
  RETURN_IF_REFUSED(Copy(backup, draft.file()));
  RETURN_IF_REFUSED(MakeReady(draft.path(), cluster));
  if (fsync(draft.file().get()) != 0) return SystemFailure(draft.path());

  std::string kept;
  std::error_code error;
  if (fs::file_size(path, error) > 0) {
    for (int number = 1; kept.empty() || fs::exists(kept, error); ++number)
      kept = fmt::format("{}.replaced-{}", path, number);
    if (rename(path.c_str(), kept.c_str()) != 0) return SystemFailure(kept);
    fs::rename(path + "-wal", kept + "-wal", error);
  }
  // The old store's log must never be applied to the new one.
  for (const char* suffix : {"-wal", "-shm"}) {
    if (unlink((path + suffix).c_str()) != 0 && errno != ENOENT)
      return SystemFailure(path + suffix);
  }
  if (rename(draft.path().c_str(), path.c_str()) != 0) return SystemFailure(path);
  return kept;
}

}  // namespace sluice::store
