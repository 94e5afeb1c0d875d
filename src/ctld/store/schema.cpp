#include "ctld/store/schema.h"

#include <span>
#include <vector>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::store {
namespace {

// Step i leads from format i to format i + 1. A step that was released never changes.
//
// `spec`, `status` and `notes` hold a v1::JobSpec, a v1::JobStatus and a records::JobNotes; the
// other columns repeat from them what queries select and sort by. `ended` is 0 until the job is
// gone from its nodes. `jobs` has each job's latest attempt. `records` is keyed as core::RecordKey.
// `steps` has each v1::Step that has ended, but "batch"; "interactive" has the number -1.
// `entry` is a v1::JournalEntry without its times, and `ended` there is the largest number while it
// lasts. `blob_uses` is apart from `blobs` so that using a blob does not write it again.
// `events` is a v1::JobEventPage, and `last` the number of its last event.
constexpr const char* kSteps[] = {
    R"(
CREATE TABLE identity (store_id BLOB NOT NULL, cluster BLOB NOT NULL);
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY, attempt BIGINT NOT NULL, array_id BIGINT, task BIGINT,
  uid BIGINT NOT NULL, submitted BIGINT NOT NULL, ended BIGINT NOT NULL,
  spec BLOB NOT NULL, status BLOB NOT NULL, notes BLOB NOT NULL, het_id BIGINT);
CREATE INDEX jobs_by_het ON jobs (het_id) WHERE het_id IS NOT NULL;
CREATE INDEX jobs_by_end ON jobs (ended, id, submitted, uid, array_id, task);
CREATE INDEX jobs_by_user ON jobs (uid, ended, submitted, array_id, task);
CREATE INDEX jobs_by_array ON jobs (array_id) WHERE array_id IS NOT NULL;
CREATE TABLE past_attempts (
  id BIGINT NOT NULL, attempt BIGINT NOT NULL, array_id BIGINT, task BIGINT,
  uid BIGINT NOT NULL, submitted BIGINT NOT NULL, ended BIGINT NOT NULL,
  spec BLOB NOT NULL, status BLOB NOT NULL, notes BLOB NOT NULL, het_id BIGINT,
  PRIMARY KEY (id, attempt));
CREATE INDEX past_attempts_by_end ON past_attempts (ended);
CREATE TABLE steps (
  job BIGINT NOT NULL, attempt BIGINT NOT NULL, number BIGINT NOT NULL, step BLOB NOT NULL,
  PRIMARY KEY (job, attempt, number)) WITHOUT ROWID;
CREATE TABLE blobs (hash BLOB PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE blob_uses (hash BLOB PRIMARY KEY, last_job BIGINT NOT NULL) WITHOUT ROWID;
CREATE TABLE journal (
  id INTEGER PRIMARY KEY, kind BIGINT NOT NULL, subject BLOB, began BIGINT NOT NULL,
  ended BIGINT NOT NULL, entry BLOB NOT NULL);
CREATE INDEX journal_by_subject ON journal (subject, ended) WHERE subject IS NOT NULL;
CREATE TABLE records (
  kind BIGINT NOT NULL, name BLOB NOT NULL, content BLOB NOT NULL, PRIMARY KEY (kind, name));
CREATE TABLE receipts (job INTEGER PRIMARY KEY, request BLOB NOT NULL, time BIGINT NOT NULL);
CREATE TABLE job_events (last INTEGER PRIMARY KEY, time BIGINT NOT NULL, events BLOB NOT NULL);
)",
};

struct Table {
  Table(std::string_view name, size_t columns)
      : columns(static_cast<int>(columns)),
        clear(fmt::format("DELETE FROM {}", name)),
        select(fmt::format("SELECT * FROM {}", name)),
        insert(fmt::format("INSERT INTO {} VALUES ({})", name,
                           fmt::join(std::string(columns, '?'), ", "))) {}

  int columns;
  std::string clear, select, insert;
};

// Those of the present format.
std::span<const Table> Tables() {
  static const Table tables[] = {
      {"identity", 2},  {"jobs", 11},   {"past_attempts", 11}, {"steps", 4},    {"blobs", 2},
      {"blob_uses", 2}, {"journal", 6}, {"records", 3},        {"receipts", 3}, {"job_events", 3}};
  return tables;
}

std::string NewStoreId() {
  std::string id;
  for (const char byte : RandomBytes(16)) id += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return id;
}

}  // namespace

Status CheckSchema(Database& database, const std::string& cluster) {
  ASSIGN_OR_RETURN(const int64_t format, database.Format());
  if (format < 0 || format > std::ssize(kSteps)) {
    return Failure("{} has format {}, and this release reads up to format {}", database.name(),
                   format, std::size(kSteps))
        .Hint("run the release that wrote it, or a later one");
  }
  if (format == 0) return {};
  return database.Run("SELECT cluster FROM identity", {}, [&](const Row& row) -> Status {
    if (EqualsIgnoringCase(row.Bytes(0), cluster)) return {};
    return Failure("{} belongs to cluster {}, and ClusterName is {}", database.name(), row.Bytes(0),
                   cluster)
        .Hint("give each cluster a store of its own");
  });
}

Status Migrate(Database& database, const std::string& cluster) {
  RETURN_IF_REFUSED(CheckSchema(database, cluster));
  ASSIGN_OR_RETURN(const int64_t format, database.Format());
  if (format == std::ssize(kSteps)) return {};
  for (const char* step : std::span(kSteps).subspan(format)) {
    RETURN_IF_REFUSED(database.Script(step));
  }
  if (format == 0) {
    RETURN_IF_REFUSED(database.Run("INSERT INTO identity VALUES (?, ?)", {NewStoreId(), cluster}));
  }
  return database.SetFormat(std::ssize(kSteps));
}

Result<std::string> ReadStoreId(Database& database) {
  Result<std::string> id = Failure("{} is damaged: it has no identity", database.name());
  RETURN_IF_REFUSED(database.Run("SELECT store_id FROM identity", {}, [&](const Row& row) {
    id = std::string(row.Bytes(0));
    return Status{};
  }));
  return id;
}

Status RenewStoreId(Database& database) {
  return database.Run("UPDATE identity SET store_id = ?", {NewStoreId()});
}

Status CopyTables(Database& from, Database& to) {
  for (const Table& table : Tables()) {
    RETURN_IF_REFUSED(to.Run(table.clear.c_str()));
    std::vector<Value> values(table.columns);
    RETURN_IF_REFUSED(from.Scan(table.select.c_str(), {}, [&](const Row& row) {
      for (int column = 0; column < table.columns; ++column) values[column] = row.Get(column);
      return to.Run(table.insert.c_str(), Values(values));
    }));
  }
  return {};
}

}  // namespace sluice::store
