// One connection to SQLite or PostgreSQL, with failures as values. The SQL is what the two share,
// with SQLite's ? and ?N for parameters and its names for types.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "common/base/result.h"

namespace sluice::store {

// NULL, a number or bytes.
using Value = std::variant<std::optional<int64_t>, std::string_view>;

struct Values : std::span<const Value> {
  Values() = default;
  Values(std::initializer_list<Value> values) : std::span<const Value>(values) {}
  explicit Values(std::span<const Value> values) : std::span<const Value>(values) {}
};

// Valid while the function that it is given to runs.
class Row {
 public:
  // NULL reads as 0.
  virtual int64_t Integer(int column) const = 0;
  virtual std::string_view Bytes(int column) const = 0;
  virtual Value Get(int column) const = 0;

 protected:
  ~Row() = default;
};

// Not for use by two threads at once.
class Database {
 public:
  using EachRow = std::function<Status(const Row&)>;

  virtual ~Database() = default;

  // For messages.
  virtual const std::string& name() const = 0;

  // Any number of statements, without parameters.
  virtual Status Script(const char* sql) = 0;

  // `sql` is prepared once and known by its address, so it must be a constant. In a transaction,
  // the failure of a statement without `each_row` may only show at a later one.
  virtual Status Run(const char* sql, Values values, const EachRow& each_row) = 0;
  Status Run(const char* sql, Values values = {}) { return Run(sql, values, {}); }

  // For more rows than memory should hold. `each_row` must not use the connection.
  virtual Status Scan(const char* sql, Values values, const EachRow& each_row) {
    return Run(sql, values, each_row);
  }

  // The first column of the last row, or 0.
  Result<int64_t> Integer(const char* sql, Values values = {});

  // Rolls back if `work` or the commit fails.
  virtual Status Transaction(const std::function<Status()>& work) = 0;

  // The version of the tables, which is 0 while there are none.
  virtual Result<int64_t> Format() = 0;
  virtual Status SetFormat(int64_t format) = 0;

  // Whether the latest failure was for lack of space.
  virtual bool ran_out_of_space() const { return false; }
  // Whether nothing will work any more.
  virtual bool is_broken() const { return false; }
};

}  // namespace sluice::store
