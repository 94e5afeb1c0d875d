#pragma once

#include <memory>

#include "ctld/store/database.h"

namespace sluice::store {

// With `exclusive`, only this process can have the file open, and no memory is shared through it.
Result<std::unique_ptr<Database>> OpenSqlite(const std::string& path, bool exclusive = false);
// The same for the one connection that commits to a store.
Result<std::unique_ptr<Database>> OpenSqliteWriter(const std::string& path, bool exclusive);

}  // namespace sluice::store
