#include "ctld/store/sqlite.h"

#include <sqlite3.h>

#include <cerrno>
#include <unordered_map>

#include "ctld/store/checkpointer.h"

namespace sluice::store {
namespace {

constexpr int kBusyMilliseconds = 10'000;

void Bind(sqlite3_stmt* statement, int position, const Value& value) {
  if (const auto* bytes = std::get_if<std::string_view>(&value)) {
    // A null pointer would bind NULL.
    sqlite3_bind_blob64(statement, position, bytes->empty() ? "" : bytes->data(), bytes->size(),
                        SQLITE_STATIC);
  } else if (const std::optional<int64_t>& number = std::get<0>(value)) {
    sqlite3_bind_int64(statement, position, *number);
  } else {
    sqlite3_bind_null(statement, position);
  }
}

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t Integer(int column) const override { return sqlite3_column_int64(statement_, column); }

  std::string_view Bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
  }

  Value Get(int column) const override {
    const int type = sqlite3_column_type(statement_, column);
    if (type == SQLITE_NULL) return std::nullopt;
    return type == SQLITE_INTEGER ? Value(Integer(column)) : Value(Bytes(column));
  }

 private:
  sqlite3_stmt* statement_;
};

class Sqlite final : public Database {
 public:
  using Database::Run;

  Status Open(const std::string& path, bool exclusive) {
    path_ = path;
    sqlite3* connection = nullptr;
    const int code =
        sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        exclusive ? "unix-excl" : nullptr);
    connection_.reset(connection);
    if (code != SQLITE_OK) return LastError();
    sqlite3_busy_timeout(connection, kBusyMilliseconds);
    return {};
  }

  Status CheckpointInBackground(bool exclusive) {
    spare_ = std::make_unique<Sqlite>();
    RETURN_IF_REFUSED(spare_->Open(path_, exclusive));
    checkpointer_.emplace(connection_.get(), spare_->connection_.get());
    return {};
  }

  const std::string& name() const override { return path_; }

  Status Script(const char* sql) override {
    if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) {
      return LastError();
    }
    return {};
  }

  Status Run(const char* sql, Values values, const EachRow& each_row) override {
    auto& prepared = statements_[sql];
    if (!prepared) {
      sqlite3_stmt* fresh = nullptr;
      if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &fresh,
                             nullptr) != SQLITE_OK) {
        return LastError();
      }
      prepared.reset(fresh);
    }
    sqlite3_stmt* statement = prepared.get();
    int position = 0;
    for (const Value& value : values) Bind(statement, ++position, value);

    Status status;
    for (int code = 0; status.ok() && (code = sqlite3_step(statement)) != SQLITE_DONE;) {
      if (code != SQLITE_ROW) {
        status = LastError();
      } else if (each_row) {
        status = each_row(SqliteRow(statement));
      }
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
  }

  Status Transaction(const std::function<Status()>& work) override {
    ran_out_of_space_ = false;
    RETURN_IF_REFUSED(Run("BEGIN"));
    Status status = work();
    if (status.ok()) status = Run("COMMIT");
    // After some failures SQLite has already rolled back.
    if (sqlite3_get_autocommit(connection_.get()) == 0) RETURN_IF_REFUSED(Run("ROLLBACK"));
    return status;
  }

  Result<int64_t> Format() override { return Integer("PRAGMA user_version"); }
  Status SetFormat(int64_t format) override {
    return Script(fmt::format("PRAGMA user_version = {}", format).c_str());
  }

  bool ran_out_of_space() const override { return ran_out_of_space_; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };

  Refusal LastError() {
    const int code = sqlite3_errcode(connection_.get());
    const int system = code == SQLITE_IOERR ? sqlite3_system_errno(connection_.get()) : 0;
    ran_out_of_space_ = code == SQLITE_FULL || system == ENOSPC || system == EDQUOT;
    const char* const why = sqlite3_errmsg(connection_.get());
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      return Refusal(Error::kStoreFailed, fmt::format("{} is damaged: {}", path_, why))
          .Hint("`sluicectld --restore BACKUP` starts from a backup, and keeps this file");
    }
    return Refusal(Error::kStoreFailed).Hint("{}: {}", path_, why);
  }

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  bool ran_out_of_space_ = false;
  std::unique_ptr<Sqlite> spare_;
  std::optional<Checkpointer> checkpointer_;
};

}  // namespace

Result<std::unique_ptr<Database>> OpenSqlite(const std::string& path, bool exclusive) {
  auto database = std::make_unique<Sqlite>();
  RETURN_IF_REFUSED(database->Open(path, exclusive));
  return {std::move(database)};
}

Result<std::unique_ptr<Database>> OpenSqliteWriter(const std::string& path, bool exclusive) {
  auto database = std::make_unique<Sqlite>();
  RETURN_IF_REFUSED(database->Open(path, exclusive));
  RETURN_IF_REFUSED(database->CheckpointInBackground(exclusive));
  return {std::move(database)};
}

}  // namespace sluice::store
