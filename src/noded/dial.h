// Reaching the controller's port, and opening the node's own.
#pragma once

#include <chrono>
#include <string>

#include "common/base/file.h"
#include "common/base/result.h"
#include "common/tls/certificates.h"

namespace sluice::node {

struct Route {
  std::string host;
  uint16_t port = 0;
  std::optional<tls::Trust> trust;
};

// A connected socket that does not block. Fails with Error::kUnreachable if nobody answers.
Result<Fd> Dial(const Route& route, Duration patience);

// How long to wait before the next try. A controller that restarts is back within moments, and one
// that stays away is not hammered by every node at once.
std::chrono::milliseconds RedialPause(std::chrono::milliseconds outage, uint8_t random);

// On the address of `host`, or on all of them if that is empty. The socket does not block.
Result<Fd> Listen(const std::string& host, uint16_t port);

}  // namespace sluice::node
