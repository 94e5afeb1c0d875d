#pragma once

#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// Finds out who is calling, and hands the call to its method.
void Serve(Backend& backend, const CallPtr& call);

}  // namespace sluice::rpc
