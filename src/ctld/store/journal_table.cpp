#include "ctld/store/journal_table.h"

#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

using Entry = v1::JournalEntry;

constexpr int64_t kLasting = INT64_MAX;
constexpr int kEntriesPerPage = 1000;

Entry::Kind KindOf(const Entry& entry) {
  if (entry.has_node()) return Entry::NODE;
  if (entry.has_cluster()) return Entry::CLUSTER;
  return entry.has_reservation() ? Entry::RESERVATION : Entry::TRANSACTION;
}

}  // namespace

Status WriteJournal(Database& database, const core::JournalChange& change) {
  Entry content = change.entry;
  content.clear_start_time();
  content.clear_end_time();
  const std::string bytes = content.SerializeAsString();
  const int64_t began = change.entry.start_time();
  const int64_t ended = change.entry.end_time() != 0 ? change.entry.end_time() : kLasting;
  Value subject = std::nullopt;
  if (!change.subject.empty()) {
    subject = change.subject;
    const int64_t time = ToUnix(change.time);
    std::optional<bool> same;
    RETURN_IF_REFUSED(
        database.Run("SELECT entry FROM journal WHERE subject = ? AND ended > ? ORDER BY ended",
                     {subject, time}, [&](const Row& row) {
                       same = row.Bytes(0) == bytes;
                       return Status{};
                     }));
    if (same == true) return {};
    if (same) {
      RETURN_IF_REFUSED(database.Run(
          "DELETE FROM journal WHERE subject = ?1 AND ended > ?2 AND began > ?2", {subject, time}));
      RETURN_IF_REFUSED(database.Run(
          "UPDATE journal SET ended = ?2 WHERE subject = ?1 AND ended > ?2", {subject, time}));
    }
  }
  if (bytes.empty()) return {};
  return database.Run(
      "INSERT INTO journal VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM journal), ?, ?, ?, ?, ?)",
      {int64_t{KindOf(content)}, subject, began, ended, bytes});
}

Result<bool> ReadJournal(Database& database, const v1::JournalRequest& request, int64_t& position,
                         v1::JournalPage& page) {
  int64_t kinds = request.kinds().empty() ? -1 : 0;
  for (const int kind : request.kinds()) kinds |= Entry::Kind_IsValid(kind) ? 1 << kind : 0;
  int count = 0;
  RETURN_IF_REFUSED(database.Run(
      "SELECT id, entry, began, ended FROM journal WHERE id > ? AND "
      "(? >> CAST(kind AS INTEGER)) & 1 = 1 AND ended >= ? AND began <= ? ORDER BY id LIMIT ?",
      {position, kinds, request.start_time(),
       request.end_time() != 0 ? request.end_time() : kLasting, kEntriesPerPage},
      [&](const Row& row) -> Status {
        ++count;
        position = row.Integer(0);
        Entry& entry = *page.add_entries();
        RETURN_IF_REFUSED(ParseColumn(row, 1, entry));
        entry.set_start_time(row.Integer(2));
        entry.set_end_time(row.Integer(3) != kLasting ? row.Integer(3) : 0);
        return {};
      }));
  return count < kEntriesPerPage;
}

}  // namespace sluice::store
