#pragma once

#include <string>

#include "common/base/result.h"

namespace sluice::rpc {

struct ControllerOptions {
  std::string config_file;
  std::string log_file;
  // A backup to start from.
  std::string restore_file;
  bool foreground = false;
  bool verbose = false;
};

// Is the controller, until a signal or `scontrol shutdown` stops it.
Status RunController(const ControllerOptions& options);

}  // namespace sluice::rpc
