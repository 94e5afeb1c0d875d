#pragma once

#include <string>

#include "common/base/result.h"

namespace sluice::rpc {

// Reads the secret of the signing key, `sluice.key` in StateSaveLocation, or makes it. Nodes learn
// the public half whenever they connect, so the file may be removed while the controller is
// stopped.
Result<std::string> LoadSecret(const std::string& state_folder);

}  // namespace sluice::rpc
