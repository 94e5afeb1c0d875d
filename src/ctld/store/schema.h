// The tables of the store, and the steps from each format to the next.
#pragma once

#include <string>

#include "ctld/store/database.h"

namespace sluice::store {

// Fails for a store of a later format or of another cluster, and writes nothing.
Status CheckSchema(Database& database, const std::string& cluster);

// Brings an empty or older database to the present format. Call it within a transaction.
Status Migrate(Database& database, const std::string& cluster);

Result<std::string> ReadStoreId(Database& database);
Status RenewStoreId(Database& database);

// Makes the rows of `to` those of `from`. Both have the present format, and a transaction open.
Status CopyTables(Database& from, Database& to);

}  // namespace sluice::store
