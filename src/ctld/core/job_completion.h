// JobCompType: a line in a file, or a run of a script, for each attempt that is over.
#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

void RecordCompletion(State& state, const Job& job);

}  // namespace sluice::core
