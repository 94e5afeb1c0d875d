// The store in PostgreSQL. Both functions need the lease, and `folder` is StateSaveLocation, which
// only holds backups on their way and may be shared by the controllers.
#pragma once

#include "ctld/store/lease.h"
#include "ctld/store/store.h"

namespace sluice::store {

// `lease` must outlive the store, which is of no use once that is lost or a connection breaks.
Result<std::unique_ptr<Store>> OpenPostgresStore(const Lease& lease, const std::string& folder);

// As RestoreSqliteStore. What the database had is kept in `folder`, as a backup.
Result<std::string> RestorePostgresStore(const Lease& lease, const std::string& folder,
                                         const Fd& backup);

}  // namespace sluice::store
