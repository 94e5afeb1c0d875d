// Running one of the site's programs from the controller.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/types.h"

namespace sluice::rpc {

struct Program {
  // The first is an absolute path.
  std::vector<std::string> arguments;
  // PATH and SLURM_CONF are added.
  std::vector<std::string> environment;
  // 0 is no limit.
  Duration timeout{0};
};

// Blocks until it has ended, and fails unless its status was 0. Its process group is killed at the
// timeout, or soon after `give_up` returns true.
Status RunProgram(Program program, const std::function<bool()>& give_up);

}  // namespace sluice::rpc
