#include "ctld/store/checkpointer.h"

#include <sqlite3.h>

namespace sluice::store {
namespace {

constexpr int kPagesToBegin = 1000;
// From here on commits wait for the copy, so that the log stays well within the ballast.
constexpr int kMostPages = 3000;

// A failure leaves the pages in the log, where they are safe.
void Copy(sqlite3* connection) {
  sqlite3_exec(connection, "PRAGMA synchronous = FULL; PRAGMA wal_checkpoint", nullptr, nullptr,
               nullptr);
  // SQLite syncs the database only if no commit has come meanwhile.
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file != nullptr && file->pMethods != nullptr) file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
}

}  // namespace

Checkpointer::Checkpointer(sqlite3* writer, sqlite3* spare) : writer_(writer), spare_(spare) {
  const auto hook = [](void* self, sqlite3*, const char*, int pages_in_log) {
    static_cast<Checkpointer*>(self)->AfterCommit(pages_in_log);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer_, hook, this);
}

Checkpointer::~Checkpointer() { sqlite3_wal_hook(writer_, nullptr, nullptr); }

void Checkpointer::AfterCommit(int pages_in_log) {
  if (!copying_.valid()) {
    if (pages_in_log >= kPagesToBegin) copying_ = std::async(Copy, spare_);
    return;
  }
  if (pages_in_log < kMostPages &&
      copying_.wait_for(std::chrono::seconds{0}) == std::future_status::timeout)
    return;
  copying_.get();
  // The log starts over only when all of it is copied, which amid commits only the writer can do.
  if (pages_in_log >= kPagesToBegin) sqlite3_wal_checkpoint(writer_, nullptr);
}

}  // namespace sluice::store
