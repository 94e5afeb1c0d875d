// The module's call to the node daemons on this host. Every wait is bounded.
#pragma once

#include "pam/protocol.h"

namespace sluice::pam {

// Without a `node` it asks the one that has this host's name, or else all until one adopts. The
// texts of the reply are terminated.
Reply AskDaemon(const char* folder, const char* node, const Request& request);

// Leaves errno set.
bool JoinNamespaces(const Reply& reply);

}  // namespace sluice::pam
