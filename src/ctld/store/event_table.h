// The job events: a row for all those of one turn of the core.
#pragma once

#include "ctld/core/effects.h"
#include "ctld/store/database.h"

namespace sluice::store {

// Now and then it also deletes events that are over a week old, but never the latest.
Status WriteEvents(Database& database, const core::Changes& changes);

// As Store::ReadEvents.
Result<v1::JobEventPage> ReadEvents(Database& database, uint64_t after);

}  // namespace sluice::store
