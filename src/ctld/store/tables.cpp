#include "ctld/store/tables.h"

#include "ctld/core/job_filter.h"
#include "ctld/store/event_table.h"
#include "ctld/store/job_parser.h"
#include "ctld/store/journal_table.h"
#include "ctld/store/purge.h"
#include "ctld/store/step_table.h"

namespace sluice::store {
namespace {

constexpr const char* kPutJob =
    "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
    "attempt = excluded.attempt, task = excluded.task, submitted = excluded.submitted, "
    "ended = excluded.ended, spec = excluded.spec, status = excluded.status, "
    "notes = excluded.notes";
constexpr const char* kPutPastAttempt =
    "INSERT INTO past_attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

Status WriteJob(Database& database, const char* sql, const core::JobRecord& job) {
  const v1::JobStatus& status = job.status;
  std::optional<int64_t> array;
  std::optional<int64_t> task;
  if (job.InArray()) {
    array = status.array().job_id();
    task = core::TasksOf(status.array()).first();
  }
  std::optional<int64_t> het;
  if (status.has_het()) het = status.het().job_id();
  const int64_t ended = job.IsDone() ? std::max<int64_t>(status.end_time(), 1) : 0;
  return database.Run(
      sql, {Raw(job.id), status.restarts(), array, task, job.spec->uid(), status.submit_time(),
            ended, job.spec->bytes(), status.SerializeAsString() + job.packed_tres,
            job.notes.SerializeAsString(), het});
}

Status WriteRecord(Database& database, const core::RecordKey& key,
                   const std::optional<std::string>& content) {
  const auto kind = static_cast<int64_t>(key.first);
  if (!content) {
    return database.Run("DELETE FROM records WHERE kind = ? AND name = ?", {kind, key.second});
  }
  return database.Run(
      "INSERT INTO records VALUES (?, ?, ?) "
      "ON CONFLICT (kind, name) DO UPDATE SET content = excluded.content",
      {kind, key.second, *content});
}

Status WriteReceipts(Database& database, const std::vector<core::Receipt>& receipts) {
  if (receipts.empty()) return {};
  for (const core::Receipt& receipt : receipts) {
    RETURN_IF_REFUSED(database.Run("INSERT INTO receipts VALUES (?, ?, ?)",
                                   {Raw(receipt.job), receipt.key, ToUnix(receipt.time)}));
  }
  // Going by the key, this looks only at the rows that it deletes.
  return database.Run(
      "DELETE FROM receipts WHERE job < (SELECT job FROM receipts WHERE time >= ? "
      "ORDER BY job LIMIT 1)",
      {ToUnix(receipts.back().time - core::kReceiptLife)});
}

Status ReadQueue(Database& database, Time since, core::Snapshot& snapshot) {
  JobParser parser;
  RETURN_IF_REFUSED(database.Scan(
      "SELECT id, spec, status, notes FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended = 0 "
      "UNION ALL SELECT id FROM jobs WHERE ended > ?) ORDER BY id",
      {std::max<int64_t>(ToUnix(since), 0)},
      [&](const Row& row) { return parser.Add(row, snapshot.jobs.emplace_back()); }));
  RETURN_IF_REFUSED(parser.Finish());
  for (const core::JobRecord& job : snapshot.jobs) {
    if (!job.InArray() || snapshot.arrays.contains(job.SubmissionId())) continue;
    ASSIGN_OR_RETURN(const std::optional<core::Fate> fate, ReadFate(database, job.SubmissionId()));
    snapshot.arrays[job.SubmissionId()] = fate.value_or(core::Fate{});
  }
  return {};
}

}  // namespace

Status ParseColumn(const Row& row, int column, google::protobuf::MessageLite& message) {
  const std::string_view bytes = row.Bytes(column);
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
  return DamagedJob(row.Integer(0));
}

Status WriteChanges(Database& database, const core::Changes& changes) {
  JobId last_job{};
  for (const core::JobRecord& job : changes.jobs) last_job = std::max(last_job, job.id);
  for (const auto& [hash, content] : changes.blobs) {
    RETURN_IF_REFUSED(
        database.Run("INSERT INTO blob_uses VALUES (?, ?) ON CONFLICT (hash) DO UPDATE SET "
                     "last_job = excluded.last_job",
                     {hash, Raw(last_job)}));
    RETURN_IF_REFUSED(
        database.Run("INSERT INTO blobs VALUES (?, ?) ON CONFLICT DO NOTHING", {hash, content}));
  }
  for (const core::JobRecord& job : changes.past_attempts) {
    RETURN_IF_REFUSED(WriteJob(database, kPutPastAttempt, job));
  }
  for (const core::JobRecord& job : changes.jobs) {
    RETURN_IF_REFUSED(WriteJob(database, kPutJob, job));
  }
  for (const core::EndedStep& step : changes.steps) RETURN_IF_REFUSED(WriteStep(database, step));
  for (const auto& [key, content] : changes.records) {
    RETURN_IF_REFUSED(WriteRecord(database, key, content));
  }
  for (const core::JournalChange& change : changes.journal)
    RETURN_IF_REFUSED(WriteJournal(database, change));
  if (changes.purge_before != Time{}) RETURN_IF_REFUSED(Purge(database, changes.purge_before));
  RETURN_IF_REFUSED(WriteEvents(database, changes));
  return WriteReceipts(database, changes.receipts);
}

Result<core::Snapshot> ReadSnapshot(Database& database, Time since, Time now) {
  core::Snapshot snapshot;
  ASSIGN_OR_RETURN(const int64_t last, database.Integer("SELECT MAX(id) FROM jobs"));
  snapshot.last_job = static_cast<JobId>(last);
  ASSIGN_OR_RETURN(snapshot.last_event, database.Integer("SELECT MAX(last) FROM job_events"));
  RETURN_IF_REFUSED(ReadQueue(database, since, snapshot));
  RETURN_IF_REFUSED(
      database.Run("SELECT kind, name, content FROM records", {}, [&](const Row& row) {
        const auto kind = static_cast<core::RecordKind>(row.Integer(0));
        snapshot.records[{kind, std::string(row.Bytes(1))}] = row.Bytes(2);
        return Status{};
      }));
  RETURN_IF_REFUSED(database.Run(
      "SELECT request, job, time FROM receipts WHERE time >= ? ORDER BY job",
      {ToUnix(now - core::kReceiptLife)}, [&](const Row& row) {
        snapshot.receipts.push_back({std::string(row.Bytes(0)), static_cast<JobId>(row.Integer(1)),
                                     FromUnix(row.Integer(2))});
        return Status{};
      }));
  return snapshot;
}

Result<std::map<std::string, std::string>> ReadRecords(Database& database, core::RecordKind kind) {
  std::map<std::string, std::string> records;
  RETURN_IF_REFUSED(database.Run("SELECT name, content FROM records WHERE kind = ?",
                                 {static_cast<int64_t>(kind)}, [&](const Row& row) {
                                   records.emplace(row.Bytes(0), row.Bytes(1));
                                   return Status{};
                                 }));
  return records;
}

Result<std::string> ReadBlob(Database& database, const std::string& hash) {
  Result<std::string> content =
      Refusal(Error::kStoreFailed).Hint("a job's script or environment is missing from the store");
  RETURN_IF_REFUSED(
      database.Run("SELECT content FROM blobs WHERE hash = ?", {hash}, [&](const Row& row) {
        content = std::string(row.Bytes(0));
        return Status{};
      }));
  return content;
}

Result<std::optional<core::Fate>> ReadFate(Database& database, JobId id) {
  std::optional<core::Fate> fate;
  RETURN_IF_REFUSED(
      database.Run("SELECT id, status, ended FROM jobs WHERE id = ?1 OR array_id = ?1", {Raw(id)},
                   [&](const Row& row) -> Status {
                     if (!fate) fate.emplace();
                     v1::JobStatus status;
                     RETURN_IF_REFUSED(ParseColumn(row, 1, status));
                     if (row.Integer(2) != 0) fate->Add(status);
                     return {};
                   }));
  return fate;
}

Result<std::optional<core::JobRecord>> ReadJob(Database& database, const v1::JobRef& reference) {
  v1::JobFilter named;
  *named.add_jobs() = reference;
  ASSIGN_OR_RETURN(const core::JobFilter filter, core::JobFilter::Create(std::move(named)));
  std::optional<core::JobRecord> found;
  RETURN_IF_REFUSED(database.Run(
      reference.tasks().empty()
          ? "SELECT id, spec, status, notes FROM jobs WHERE id = ?"
          : "SELECT id, spec, status, notes FROM jobs WHERE array_id = ? ORDER BY task",
      {int64_t{reference.id()} + reference.het_offset()}, [&](const Row& row) -> Status {
        if (found) return {};
        core::JobRecord job;
        JobParser parser;
        RETURN_IF_REFUSED(parser.Add(row, job));
        RETURN_IF_REFUSED(parser.Finish());
        if (filter.Narrow(job.id, job.status)) found = std::move(job);
        return {};
      }));
  return found;
}

}  // namespace sluice::store
