#pragma once

#include "ctld/core/effects.h"
#include "ctld/store/database.h"

namespace sluice::store {

// Call this within a transaction. A change that repeats what is in force adds nothing.
Status WriteJournal(Database& database, const core::JournalChange& change);

// As Store::ReadJournal.
Result<bool> ReadJournal(Database& database, const v1::JournalRequest& request, int64_t& position,
                         v1::JournalPage& page);

}  // namespace sluice::store
