#include "ctld/store/checkpointer.h"

#include <sqlite3.h>

#include <string>

namespace sluice::store {
namespace {

constexpr int kPagesToBegin = 1000;
// From here on commits wait for the copy, so that the log stays well within the ballast.
constexpr int kMostPages = 3000;
// SQLite's page, with its heading in the log.
constexpr int kFrameSize = 4096 + 24;
constexpr int kFramesPerWrite = 16;
constexpr int kFramesAhead = 128;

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

// A sync of a file that has grown also writes the file system's own records, which takes half as
// long again. So the log grows by zeros, which SQLite takes for its end, and seldom.
// The write lock is already released, so this relies on there being one writer.
void Checkpointer::LengthenLog(int pages_in_log) {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(writer_, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  sqlite3_int64 size = 0;
  if (log == nullptr || log->pMethods == nullptr ||
      log->pMethods->xFileSize(log, &size) != SQLITE_OK ||
      size / kFrameSize >= pages_in_log + kFramesPerWrite) {
    return;
  }
  const std::string zeros(size_t{kFramesPerWrite} * kFrameSize, '\0');
  const auto length = static_cast<int>(zeros.size());
  for (int frames = 0; frames < kFramesAhead; frames += kFramesPerWrite, size += length) {
    if (log->pMethods->xWrite(log, zeros.data(), length, size) != SQLITE_OK) return;
  }
}

void Checkpointer::AfterCommit(int pages_in_log) {
  if (pages_in_log < kPagesToBegin) LengthenLog(pages_in_log);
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
