// Where the controller keeps the queue, the cluster's records and every job that has ended.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "common/base/file.h"
#include "common/base/result.h"
#include "ctld/core/effects.h"
#include "ctld/store/history_query.h"

namespace sluice::store {

// The jobs that match a query, a page at a time. No transaction stays open between pages.
class HistoryCursor {
 public:
  virtual ~HistoryCursor() = default;

  virtual bool done() const = 0;
  virtual Status NextPage(v1::JobPage& page) = 0;
};

class Store {
 public:
  virtual ~Store() = default;

  // One thread at a time may call these two. Of the jobs that are done, Load gives those that ended
  // after `since`. Commit stores all the changes or none, and returns once they are on disk.
  virtual Result<core::Snapshot> Load(Time since, Time now) = 0;
  virtual Status Commit(std::span<const core::Changes* const> changes) = 0;

  // Any thread may call the rest, and none of them holds up a commit.

  // Fails while the disk is so full that what is left must be kept for the ends of jobs.
  virtual Status CheckRoom() = 0;

  virtual Result<std::string> ReadBlob(const std::string& hash) = 0;
  // Of a job, or of the tasks of an array that are done. Nothing for an id never given out.
  virtual Result<std::optional<core::Fate>> ReadFate(JobId id) = 0;
  // The latest attempt of the job, or of the first of the array tasks.
  virtual Result<std::optional<core::JobRecord>> ReadJob(const v1::JobRef& job) = 0;
  virtual Result<std::unique_ptr<HistoryCursor>> ReadHistory(HistoryQuery query) = 0;
  // Adds a page's worth of the entries after `position`, and moves that on. Returns whether it is
  // at the end.
  virtual Result<bool> ReadJournal(const v1::JournalRequest& request, int64_t& position,
                                   v1::JournalPage& page) = 0;

  // The job events that follow number `after`, a page's worth or a little more, without their
  // cursors. Fails with kInvalidCursor if the first of them is no longer kept.
  virtual Result<v1::JobEventPage> ReadEvents(uint64_t after) = 0;
  // The records of one kind, by name.
  virtual Result<std::map<std::string, std::string>> ReadRecords(core::RecordKind kind) = 0;

  // A consistent copy, in a file without a name.
  virtual Result<Fd> Backup() = 0;
};

// Opens or creates the SQLite store in `folder`. Fails if another controller has it, or if it
// belongs to another cluster or a later release.
Result<std::unique_ptr<Store>> OpenSqliteStore(const std::string& folder,
                                               const std::string& cluster);

// Makes a backup the store of `folder`, with an id of its own. A store that is there is kept under
// another name, which is returned. A file that is no sound backup of this cluster changes nothing.
Result<std::string> RestoreSqliteStore(const std::string& folder, const std::string& cluster,
                                       const Fd& backup);

}  // namespace sluice::store
