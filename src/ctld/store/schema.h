// The tables of the store, and the steps from each format to the next.
#pragma once

#include <string>

#include "ctld/store/database.h"

namespace sluice::store {

// Brings an empty or older database to the present format, and returns the store's id.
Result<std::string> PrepareSchema(Database& database, const std::string& cluster);

Status RenewStoreId(Database& database);

}  // namespace sluice::store
