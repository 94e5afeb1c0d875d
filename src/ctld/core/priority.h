#pragma once

#include <map>
#include <string>

#include "ctld/core/state.h"

namespace sluice::core {

// Each factor is between 0 and 1, before its weight.
struct PriorityFactors {
  double age = 0;
  double association = 0;
  double fair_share = 0;
  double job_size = 0;
  double partition = 0;
  double qos = 0;
  std::map<std::string, double> tres;
};

PriorityFactors FactorsOf(const State& state, const JobRecord& job, const Partition& partition);

// At least 1, whether or not the job is held.
uint32_t PriorityOf(const State& state, const JobRecord& job, const Partition& partition);

}  // namespace sluice::core
