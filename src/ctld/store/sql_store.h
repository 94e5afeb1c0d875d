// What the stores in SQLite and in PostgreSQL share: one connection that writes, and more that are
// lent to threads that read.
#pragma once

#include <mutex>
#include <vector>

#include "ctld/store/database.h"
#include "ctld/store/store.h"

namespace sluice::store {

class SqlStore : public Store {
 public:
  Result<core::Snapshot> Load(Time since, Time now) override;
  Status Commit(std::span<const core::Changes* const> changes) override;

  Result<std::string> ReadBlob(const std::string& hash) override;
  Result<std::optional<core::Fate>> ReadFate(JobId id) override;
  Result<std::optional<core::JobRecord>> ReadJob(const v1::JobRef& job) override;
  Result<std::unique_ptr<HistoryCursor>> ReadHistory(HistoryQuery query) override;
  Result<bool> ReadJournal(const v1::JournalRequest& request, int64_t& position,
                           v1::JournalPage& page) override;
  Result<v1::JobEventPage> ReadEvents(uint64_t after) override;
  Result<std::map<std::string, std::string>> ReadRecords(core::RecordKind kind) override;
  Result<Fd> Backup() override;

 protected:
  SqlStore(std::unique_ptr<Database> writer, std::string id)
      : writer_(std::move(writer)), id_(std::move(id)) {}

  // Runs `work` in a transaction of `writer`.
  virtual Status Write(Database& writer, const std::function<Status()>& work) = 0;
  virtual Result<std::unique_ptr<Database>> ConnectReader() = 0;
  // One call at a time.
  virtual Result<Fd> Copy(Database& reader) = 0;

  void Disconnect();

 private:
  class Cursor;

  template <typename Read>
  auto WithReader(const Read& read) -> std::invoke_result_t<Read, Database&>;

  std::unique_ptr<Database> writer_;
  const std::string id_;
  std::mutex backup_mutex_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Database>> idle_readers_;
};

}  // namespace sluice::store
