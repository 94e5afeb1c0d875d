#include "ctld/store/backup.h"
#include "ctld/store/schema.h"
#include "ctld/store/sql_store.h"
#include "ctld/store/sqlite.h"
#include "ctld/store/state_folder.h"

namespace sluice::store {
namespace {

Result<std::unique_ptr<Database>> Connect(const StateFolder& folder, decltype(&OpenSqlite) open) {
  // The memory that processes share for the write-ahead log is not coherent across hosts.
  return open(folder.database_path(), folder.is_on_network());
}

class SqliteStore final : public SqlStore {
 public:
  SqliteStore(std::unique_ptr<StateFolder> folder, std::unique_ptr<Database> writer, std::string id)
      : SqlStore(std::move(writer), std::move(id)), folder_(std::move(folder)) {}
  // While the folder is still locked.
  ~SqliteStore() override { Disconnect(); }

  Status CheckRoom() override { return folder_->EnsureBallast(); }

 private:
  Status Write(Database& writer, const std::function<Status()>& work) override {
    Status status = writer.Transaction(work);
    if (!status.ok() && writer.ran_out_of_space() && folder_->DropBallast()) {
      status = writer.Transaction(work);
    }
    return status;
  }

  Result<std::unique_ptr<Database>> ConnectReader() override {
    return Connect(*folder_, OpenSqlite);
  }
  Result<Fd> Copy(Database& reader) override { return BackUpSqlite(reader, *folder_); }

  std::unique_ptr<StateFolder> folder_;
};

}  // namespace

Result<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder,
                                               const std::string& cluster) {
  ASSIGN_OR_RETURN(std::unique_ptr<StateFolder> claimed, StateFolder::Claim(folder));
  RETURN_IF_REFUSED(claimed->EnsureDatabase());
  ASSIGN_OR_RETURN(std::unique_ptr<Database> writer, Connect(*claimed, OpenSqliteWriter));
  const auto prepare = [&]() -> Result<std::string> {
    // Before anything is written, such as the journal's mode.
    RETURN_IF_REFUSED(CheckSchema(*writer, cluster));
    RETURN_IF_REFUSED(
        writer->Script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
                       "PRAGMA journal_size_limit = 67108864"));
    RETURN_IF_REFUSED(writer->Transaction([&] { return Migrate(*writer, cluster); }));
    return ReadStoreId(*writer);
  };
  Result<std::string> id = prepare();
  if (!id.ok() && writer->ran_out_of_space() && claimed->DropBallast()) id = prepare();
  RETURN_IF_REFUSED(id);
  return {std::make_unique<SqliteStore>(std::move(claimed), std::move(writer), *std::move(id))};
}

Result<std::string> RestoreSqliteStore(const std::string& folder, const std::string& cluster,
                                       const Fd& backup) {
  ASSIGN_OR_RETURN(const std::unique_ptr<StateFolder> claimed, StateFolder::Claim(folder));
  Draft draft(claimed->database_path() + ".restoring");
  RETURN_IF_REFUSED(Unpack(backup, cluster, draft));
  ASSIGN_OR_RETURN(std::string kept, claimed->SetDatabaseAside());
  RETURN_IF_REFUSED(draft.KeepAs(claimed->database_path()));
  return kept;
}

}  // namespace sluice::store
