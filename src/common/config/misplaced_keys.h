// Keys that exist, but not on a line of their own in slurm.conf.
#pragma once

#include "common/config/conf_reader.h"

namespace sluice::conf {

// Says where the word belongs. One that belongs nowhere passes.
Status RefuseMisplaced(const Word& word);

}  // namespace sluice::conf
