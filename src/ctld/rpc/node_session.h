#pragma once

#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// Serves NodeLink.Connect: the handshake, and then the node's messages until the stream ends.
void ServeNode(Backend& backend, CallPtr call);

}  // namespace sluice::rpc
