#pragma once

#include <string>

#include "common/link/signing_key.h"

namespace sluice::rpc {

// Reads `sluice.key` in StateSaveLocation, or makes it. Nodes learn the public half whenever they
// connect, so the file may be removed while the controller is stopped.
Result<SigningKey> LoadSigningKey(const std::string& state_folder);

}  // namespace sluice::rpc
