// The steps that have ended, which are kept apart from their jobs.
#pragma once

#include "ctld/core/effects.h"
#include "ctld/store/database.h"

namespace sluice::store {

Status WriteStep(Database& database, const core::EndedStep& ended);

// Adds those of this attempt to the ones that it has, and puts them all in order.
Status AddEndedSteps(Database& database, v1::Job& job);

}  // namespace sluice::store
