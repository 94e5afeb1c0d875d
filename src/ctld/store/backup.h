// A backup is a SQLite file like the store's own. This also has RestoreSqliteStore.
#pragma once

#include "ctld/store/database.h"
#include "ctld/store/state_folder.h"

namespace sluice::store {

// The copy takes space in the folder until it is closed. One call at a time.
Result<Fd> CopyDatabase(Database& database, const StateFolder& folder);

}  // namespace sluice::store
