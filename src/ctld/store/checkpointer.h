// Left to itself, SQLite copies its write-ahead log into the database within a commit, which then
// takes many times as long. This does most of that copying on another thread, and keeps room ready
// in the log.
#pragma once

#include <future>

struct sqlite3;

namespace sluice::store {

class Checkpointer {
 public:
  // Both connections are to one file, and must outlive this. Nobody else may use `spare`.
  Checkpointer(sqlite3* writer, sqlite3* spare);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

 private:
  void AfterCommit(int pages_in_log);
  void LengthenLog(int pages_in_log);

  sqlite3* writer_;
  sqlite3* spare_;
  std::future<void> copying_;
};

}  // namespace sluice::store
