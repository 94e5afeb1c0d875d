// One SQLite connection, with failures as values.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "common/base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sluice::store {

// Valid while the function that it is given to runs.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  // NULL reads as 0.
  int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;

 private:
  sqlite3_stmt* statement_;
};

// Not for use by two threads at once.
class Database {
 public:
  using Value = std::variant<std::optional<int64_t>, std::string_view>;
  using Values = std::initializer_list<Value>;

  // With `exclusive`, only this process can have the file open, and no memory is shared through it.
  static Result<Database> Open(const std::string& path, bool exclusive);

  // Any number of statements, without parameters.
  Status Script(const char* sql);

  // `sql` is prepared once and known by its address, so it must be a constant.
  Status Run(const char* sql, Values values = {},
             const std::function<Status(const Row&)>& each_row = {});

  // The first column of the last row, or 0.
  Result<int64_t> Integer(const char* sql, Values values = {});

  // Rolls back if `work` or the commit fails.
  Status Transaction(const std::function<Status()>& work);

  // Whether the latest failure was for lack of space.
  bool ran_out_of_space() const { return ran_out_of_space_; }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  Refusal LastError();

  std::string path_;
  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  bool ran_out_of_space_ = false;
};

}  // namespace sluice::store
