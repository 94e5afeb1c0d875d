// Prometheus's text format. Names that begin with slurm_ are Slurm's, and the others Sluice's own.
#pragma once

#include <string>

#include "ctld/metrics/census.h"

namespace sluice::metrics {

std::string Expose(const Census& census, Page page);

}  // namespace sluice::metrics
