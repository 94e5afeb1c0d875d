#include "ctld/store/sql_store.h"

#include "ctld/store/event_table.h"
#include "ctld/store/history_scan.h"
#include "ctld/store/journal_table.h"
#include "ctld/store/tables.h"

namespace sluice::store {

template <typename Read>
auto SqlStore::WithReader(const Read& read) -> std::invoke_result_t<Read, Database&> {
  std::unique_ptr<Database> reader;
  if (const std::lock_guard lock(readers_mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    ASSIGN_OR_RETURN(reader, ConnectReader());
  }
  auto result = read(*reader);
  const std::lock_guard lock(readers_mutex_);
  if (reader->is_broken()) {
    // What broke one has most likely broken all.
    idle_readers_.clear();
  } else {
    idle_readers_.push_back(std::move(reader));
  }
  return result;
}

class SqlStore::Cursor final : public HistoryCursor {
 public:
  Cursor(SqlStore& store, HistoryScan scan) : store_(store), scan_(std::move(scan)) {}

  bool done() const override { return scan_.done(); }
  Status NextPage(v1::JobPage& page) override {
    return store_.WithReader([&](Database& reader) { return scan_.NextPage(reader, page); });
  }

 private:
  SqlStore& store_;
  HistoryScan scan_;
};

Result<core::Snapshot> SqlStore::Load(Time since, Time now) {
  core::Snapshot snapshot;
  Status read = Write(*writer_, [&]() -> Status {
    ASSIGN_OR_RETURN(snapshot, ReadSnapshot(*writer_, since, now));
    return {};
  });
  if (!read.ok() && !read.refusal().message().starts_with(writer_->name()))
    return std::move(read).refusal().At(writer_->name());
  RETURN_IF_REFUSED(read);
  snapshot.store_id = id_;
  return snapshot;
}

Status SqlStore::Commit(std::span<const core::Changes* const> changes) {
  return Write(*writer_, [&]() -> Status {
    for (const core::Changes* part : changes) RETURN_IF_REFUSED(WriteChanges(*writer_, *part));
    return {};
  });
}

Result<std::string> SqlStore::ReadBlob(const std::string& hash) {
  return WithReader([&](Database& reader) { return store::ReadBlob(reader, hash); });
}

Result<std::optional<core::Fate>> SqlStore::ReadFate(JobId id) {
  return WithReader([&](Database& reader) { return store::ReadFate(reader, id); });
}

Result<std::optional<core::JobRecord>> SqlStore::ReadJob(const v1::JobRef& job) {
  return WithReader([&](Database& reader) { return store::ReadJob(reader, job); });
}

Result<std::unique_ptr<HistoryCursor>> SqlStore::ReadHistory(HistoryQuery query) {
  ASSIGN_OR_RETURN(HistoryScan scan, WithReader([&](Database& reader) {
                     return HistoryScan::Begin(reader, std::move(query));
                   }));
  return {std::make_unique<Cursor>(*this, std::move(scan))};
}

Result<bool> SqlStore::ReadJournal(const v1::JournalRequest& request, int64_t& position,
                                   v1::JournalPage& page) {
  return WithReader(
      [&](Database& reader) { return store::ReadJournal(reader, request, position, page); });
}

Result<v1::JobEventPage> SqlStore::ReadEvents(uint64_t after) {
  return WithReader([&](Database& reader) { return store::ReadEvents(reader, after); });
}

Result<std::map<std::string, std::string>> SqlStore::ReadRecords(core::RecordKind kind) {
  return WithReader([&](Database& reader) { return store::ReadRecords(reader, kind); });
}

Result<Fd> SqlStore::Backup() {
  const std::lock_guard lock(backup_mutex_);
  return WithReader([&](Database& reader) { return Copy(reader); });
}

void SqlStore::Disconnect() {
  idle_readers_.clear();
  writer_.reset();
}

}  // namespace sluice::store
