// Reaching the controller's port, and opening the node's own.
#pragma once

#include <chrono>
#include <string>

#include "common/base/file.h"
#include "common/base/result.h"

namespace sluice::node {

// A connected TCP socket that does not block.
Result<Fd> Dial(const std::string& host, uint16_t port);

// How long to wait before the next try. A controller that restarts is back within moments, and one
// that stays away is not hammered by every node at once.
std::chrono::milliseconds RedialPause(std::chrono::milliseconds outage, uint8_t random);

// On the address of `host`, or on all of them if that is empty. The socket does not block.
Result<Fd> Listen(const std::string& host, uint16_t port);

// The address of the other end, as text.
std::string PeerAddress(int socket);

}  // namespace sluice::node
