#pragma once

#include "common/base/types.h"
#include "ctld/store/database.h"

namespace sluice::store {

// Deletes jobs and journal entries that ended before `time`, and the scripts and environments of
// those jobs. It stops after some thousands of each, so as not to hold up a commit for long.
Status Purge(Database& database, Time time);

}  // namespace sluice::store
