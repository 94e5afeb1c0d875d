// The core's records as rows, and back.
#pragma once

#include "ctld/core/effects.h"
#include "ctld/store/database.h"

namespace sluice::store {

// Call these two within a transaction.
Status WriteChanges(Database& database, const core::Changes& changes);
Result<core::Snapshot> ReadSnapshot(Database& database, Time since, Time now);

Result<std::map<std::string, std::string>> ReadRecords(Database& database, core::RecordKind kind);
Result<std::string> ReadBlob(Database& database, const std::string& hash);
Result<std::optional<core::Fate>> ReadFate(Database& database, JobId id);
Result<std::optional<core::JobRecord>> ReadJob(Database& database, const v1::JobRef& reference);

// Parses a column of a row whose first column is the job's id.
Status ParseColumn(const Row& row, int column, google::protobuf::MessageLite& message);

}  // namespace sluice::store
