#include "ctld/store/database.h"

#include <sqlite3.h>

#include <cerrno>

namespace sluice::store {
namespace {

constexpr int kBusyMilliseconds = 10'000;

void Bind(sqlite3_stmt* statement, int position, const Database::Value& value) {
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

}  // namespace

int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Result<Database> Database::Open(const std::string& path, bool exclusive) {
  Database database;
  database.path_ = path;
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                      exclusive ? "unix-excl" : nullptr);
  database.connection_.reset(connection);
  if (code != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
  return database;
}

Refusal Database::LastError() {
  const int code = sqlite3_errcode(connection_.get());
  const int system = code == SQLITE_IOERR ? sqlite3_system_errno(connection_.get()) : 0;
  ran_out_of_space_ = code == SQLITE_FULL || system == ENOSPC || system == EDQUOT;
  return Refusal(Error::kStoreFailed).Hint("{}: {}", path_, sqlite3_errmsg(connection_.get()));
}

Status Database::Script(const char* sql) {
  if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) {
    return LastError();
  }
  return {};
}

Status Database::Run(const char* sql, Values values,
                     const std::function<Status(const Row&)>& each_row) {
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
      status = each_row(Row(statement));
    }
  }
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  return status;
}

Result<int64_t> Database::Integer(const char* sql, Values values) {
  int64_t number = 0;
  RETURN_IF_REFUSED(Run(sql, values, [&](const Row& row) {
    number = row.Integer(0);
    return Status{};
  }));
  return number;
}

Status Database::Transaction(const std::function<Status()>& work) {
  ran_out_of_space_ = false;
  RETURN_IF_REFUSED(Run("BEGIN"));
  Status status = work();
  if (status.ok()) status = Run("COMMIT");
  // After some failures SQLite has already rolled back.
  if (sqlite3_get_autocommit(connection_.get()) == 0) RETURN_IF_REFUSED(Run("ROLLBACK"));
  return status;
}

}  // namespace sluice::store
