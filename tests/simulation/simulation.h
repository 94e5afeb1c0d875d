// A cluster of four nodes, whose users submit and cancel jobs while all that can go wrong does.
// Then the faults stop, an admin resumes nodes and releases jobs, and every job must end.
#pragma once

#include "tests/simulation/world.h"

namespace sluice::simulation {

struct Outcome {
  // "KIND: what was seen", or nothing.
  std::string violation;
  size_t fingerprint = 0;
  std::map<std::string, int> tally;
};

// The same seed gives the same run.
Outcome Simulate(uint64_t seed, Bug bug = Bug::kNone);

}  // namespace sluice::simulation
