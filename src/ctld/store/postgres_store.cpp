#include "ctld/store/postgres_store.h"

#include "ctld/store/backup.h"
#include "ctld/store/schema.h"
#include "ctld/store/sql_store.h"
#include "ctld/store/sqlite.h"

namespace sluice::store {
namespace {

Result<std::unique_ptr<Database>> ConnectWriter(const Lease& lease) {
  ASSIGN_OR_RETURN(auto writer, lease.Connect());
  // Any other setting waits for the disk at least, and what it waits for beyond is the site's
  // choice.
  RETURN_IF_REFUSED(
      writer->Script("SET default_transaction_isolation = 'read committed';"
                     "SELECT set_config('synchronous_commit', 'on', false) "
                     "WHERE current_setting('synchronous_commit') = 'off'"));
  return writer;
}

Status WriteFenced(const Lease& lease, Database& writer, const std::function<Status()>& work) {
  return writer.Transaction([&]() -> Status {
    RETURN_IF_REFUSED(lease.Fence(writer));
    return work();
  });
}

class PostgresStore final : public SqlStore {
 public:
  PostgresStore(const Lease& lease, std::string folder, std::unique_ptr<Database> writer,
                std::string id)
      : SqlStore(std::move(writer), std::move(id)), lease_(lease), folder_(std::move(folder)) {}

  // The server's disk cannot be seen from here; when it is full, commits fail.
  Status CheckRoom() override { return {}; }

 private:
  Status Write(Database& writer, const std::function<Status()>& work) override {
    return WriteFenced(lease_, writer, work);
  }

  Result<std::unique_ptr<Database>> ConnectReader() override {
    ASSIGN_OR_RETURN(auto reader, lease_.Connect());
    RETURN_IF_REFUSED(reader->Script("SET default_transaction_isolation = 'repeatable read'"));
    return reader;
  }

  Result<Fd> Copy(Database& reader) override {
    Draft draft(fmt::format("{}.backup-{}", DatabasePath(folder_), lease_.options().self));
    RETURN_IF_REFUSED(
        reader.Transaction([&] { return BackUpByRows(reader, lease_.options().cluster, draft); }));
    return std::move(draft.file());
  }

  const Lease& lease_;
  const std::string folder_;
};

}  // namespace

Result<std::unique_ptr<Store>> OpenPostgresStore(const Lease& lease, const std::string& folder) {
  ASSIGN_OR_RETURN(auto writer, ConnectWriter(lease));
  ASSIGN_OR_RETURN(const int64_t format, writer->Format());
  if (format == 0 && HasContent(DatabasePath(folder))) {
    return Failure("{} is empty, and the cluster's jobs are in {}", writer->name(),
                   DatabasePath(folder))
        .Hint(
            "`sluice backup FILE` before the change and `sluicectld --restore FILE` after it "
            "move them; to start afresh, move that file away");
  }
  RETURN_IF_REFUSED(
      WriteFenced(lease, *writer, [&] { return Migrate(*writer, lease.options().cluster); }));
  ASSIGN_OR_RETURN(std::string id, ReadStoreId(*writer));
  return {std::make_unique<PostgresStore>(lease, folder, std::move(writer), std::move(id))};
}

Result<std::string> RestorePostgresStore(const Lease& lease, const std::string& folder,
                                         const Fd& backup) {
  const std::string& cluster = lease.options().cluster;
  ASSIGN_OR_RETURN(const std::unique_ptr<StateFolder> claimed, StateFolder::Claim(folder));
  claimed->DropBallast();
  Draft draft(claimed->database_path() + ".restoring");
  RETURN_IF_REFUSED(Unpack(backup, cluster, draft));
  ASSIGN_OR_RETURN(const auto source, OpenSqlite(draft.path()));
  ASSIGN_OR_RETURN(const auto writer, ConnectWriter(lease));
  std::string kept;
  RETURN_IF_REFUSED(WriteFenced(lease, *writer, [&]() -> Status {
    ASSIGN_OR_RETURN(const int64_t format, writer->Format());
    RETURN_IF_REFUSED(Migrate(*writer, cluster));
    if (format != 0) {
      Draft former(claimed->database_path() + ".backup");
      RETURN_IF_REFUSED(BackUpByRows(*writer, cluster, former));
      kept = claimed->NameForReplaced();
      RETURN_IF_REFUSED(former.KeepAs(kept));
    }
    return CopyTables(*source, *writer);
  }));
  // Left in its place, it would start its jobs again if store= were ever taken out.
  ASSIGN_OR_RETURN(const std::string file, claimed->SetDatabaseAside());
  return kept.empty() ? file : kept;
}

}  // namespace sluice::store
