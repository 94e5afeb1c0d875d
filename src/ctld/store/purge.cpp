#include "ctld/store/purge.h"

namespace sluice::store {
namespace {

constexpr int64_t kRowsAtOnce = 5000;

// The last job stays, since the next id follows from it. So do the tasks of an unfinished array.
constexpr const char* kOldJobs =
    "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended > 0 AND ended < ?1 AND "
    "id < (SELECT MAX(id) FROM jobs) AND COALESCE(array_id, 0) NOT IN "
    "(SELECT array_id FROM jobs WHERE ended = 0 AND array_id IS NOT NULL) LIMIT ?2)";
constexpr const char* kOldAttempts =
    "DELETE FROM past_attempts WHERE (id, attempt) IN "
    "(SELECT id, attempt FROM past_attempts WHERE ended < ?1 LIMIT ?2)";
constexpr const char* kOldEntries =
    "DELETE FROM journal WHERE id IN (SELECT id FROM journal WHERE ended < ?1 LIMIT ?2)";
constexpr const char* kOldSteps =
    "DELETE FROM steps WHERE (job, attempt, number) IN "
    "(SELECT job, attempt, number FROM steps WHERE job < ?1 LIMIT ?2)";
constexpr const char* kUnusedBlobs =
    "DELETE FROM blobs WHERE hash IN "
    "(SELECT hash FROM blob_uses WHERE last_job < ?1 ORDER BY hash LIMIT ?2)";
constexpr const char* kOldUses =
    "DELETE FROM blob_uses WHERE hash IN "
    "(SELECT hash FROM blob_uses WHERE last_job < ?1 ORDER BY hash LIMIT ?2)";

}  // namespace

Status Purge(Database& database, Time time) {
  for (const char* sql : {kOldJobs, kOldAttempts, kOldEntries})
    RETURN_IF_REFUSED(database.Run(sql, {ToUnix(time), kRowsAtOnce}));

  ASSIGN_OR_RETURN(int64_t oldest, database.Integer("SELECT MIN(id) FROM jobs"));
  ASSIGN_OR_RETURN(const int64_t array,
                   database.Integer("SELECT MIN(array_id) FROM jobs WHERE array_id IS NOT NULL"));
  if (array != 0) oldest = std::min(oldest, array);
  for (const char* sql : {kOldSteps, kUnusedBlobs, kOldUses})
    RETURN_IF_REFUSED(database.Run(sql, {oldest, 2 * kRowsAtOnce}));
  return {};
}

}  // namespace sluice::store
