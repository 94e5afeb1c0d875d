#include <mutex>
#include <vector>

#include "ctld/store/backup.h"
#include "ctld/store/event_table.h"
#include "ctld/store/history_scan.h"
#include "ctld/store/journal_table.h"
#include "ctld/store/schema.h"
#include "ctld/store/state_folder.h"
#include "ctld/store/store.h"
#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

Result<Database> Connect(const StateFolder& folder) {
  // The memory that processes share for the write-ahead log is not coherent across hosts.
  return Database::Open(folder.database_path(), folder.is_on_network());
}

// Lends connections to threads that read.
class Readers {
 public:
  explicit Readers(const StateFolder& folder) : folder_(folder) {}

  template <typename Read>
  auto With(const Read& read) -> std::invoke_result_t<Read, Database&> {
    ASSIGN_OR_RETURN(Database database, Borrow());
    auto result = read(database);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(database));
    return result;
  }

 private:
  Result<Database> Borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return Connect(folder_);
    Database database = std::move(idle_.back());
    idle_.pop_back();
    return database;
  }

  const StateFolder& folder_;
  std::mutex mutex_;
  std::vector<Database> idle_;
};

class SqliteCursor final : public HistoryCursor {
 public:
  SqliteCursor(Readers& readers, HistoryScan scan) : readers_(readers), scan_(std::move(scan)) {}

  bool done() const override { return scan_.done(); }
  Status NextPage(v1::JobPage& page) override {
    return readers_.With([&](Database& database) { return scan_.NextPage(database, page); });
  }

 private:
  Readers& readers_;
  HistoryScan scan_;
};

class SqliteStore final : public Store {
 public:
  SqliteStore(std::unique_ptr<StateFolder> folder, Database writer, std::string id)
      : folder_(std::move(folder)), writer_(std::move(writer)), id_(std::move(id)) {}

  Result<core::Snapshot> Load(Time since, Time now) override {
    core::Snapshot snapshot;
    RETURN_IF_REFUSED(writer_.Transaction([&]() -> Status {
      ASSIGN_OR_RETURN(snapshot, ReadSnapshot(writer_, since, now));
      return {};
    }));
    snapshot.store_id = id_;
    return snapshot;
  }

  Status Commit(std::span<const core::Changes* const> changes) override {
    const auto write = [&]() -> Status {
      for (const core::Changes* part : changes) RETURN_IF_REFUSED(WriteChanges(writer_, *part));
      return {};
    };
    Status status = writer_.Transaction(write);
    if (!status.ok() && writer_.ran_out_of_space() && folder_->DropBallast()) {
      status = writer_.Transaction(write);
    }
    return status;
  }

  Status CheckRoom() override { return folder_->EnsureBallast(); }

  Result<std::string> ReadBlob(const std::string& hash) override {
    return readers_.With([&](Database& database) { return store::ReadBlob(database, hash); });
  }

  Result<std::optional<core::Fate>> ReadFate(JobId id) override {
    return readers_.With([&](Database& database) { return store::ReadFate(database, id); });
  }

  Result<std::optional<core::JobRecord>> ReadJob(const v1::JobRef& job) override {
    return readers_.With([&](Database& database) { return store::ReadJob(database, job); });
  }

  Result<std::unique_ptr<HistoryCursor>> ReadHistory(HistoryQuery query) override {
    ASSIGN_OR_RETURN(HistoryScan scan, readers_.With([&](Database& database) {
      return HistoryScan::Begin(database, std::move(query));
    }));
    return {std::make_unique<SqliteCursor>(readers_, std::move(scan))};
  }

  Result<bool> ReadJournal(const v1::JournalRequest& request, int64_t& position,
                           v1::JournalPage& page) override {
    return readers_.With(
        [&](Database& database) { return store::ReadJournal(database, request, position, page); });
  }

  Result<v1::JobEventPage> ReadEvents(uint64_t after) override {
    return readers_.With([&](Database& database) { return store::ReadEvents(database, after); });
  }

  Result<std::map<std::string, std::string>> ReadRecords(core::RecordKind kind) override {
    return readers_.With([&](Database& database) { return store::ReadRecords(database, kind); });
  }

  Result<Fd> Backup() override {
    const std::lock_guard lock(backup_mutex_);
    return readers_.With([&](Database& database) { return CopyDatabase(database, *folder_); });
  }

 private:
  std::mutex backup_mutex_;
  std::unique_ptr<StateFolder> folder_;
  Database writer_;
  std::string id_;
  Readers readers_{*folder_};
};

}  // namespace

Result<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder,
                                               const std::string& cluster) {
  ASSIGN_OR_RETURN(std::unique_ptr<StateFolder> claimed, StateFolder::Claim(folder));
  ASSIGN_OR_RETURN(Database writer, Connect(*claimed));
  const auto prepare = [&]() -> Result<std::string> {
    RETURN_IF_REFUSED(
        writer.Script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
                      "PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 67108864"));
    return PrepareSchema(writer, cluster);
  };
  Result<std::string> id = prepare();
  if (!id.ok() && writer.ran_out_of_space() && claimed->DropBallast()) id = prepare();
  RETURN_IF_REFUSED(id);
  return {std::make_unique<SqliteStore>(std::move(claimed), std::move(writer), *std::move(id))};
}

}  // namespace sluice::store
