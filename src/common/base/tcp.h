// Noticing that the host at the other end of a TCP connection is gone. Only the kernels take part,
// so a peer that is stopped or slow to read is not mistaken for one.
#pragma once

#include "common/base/types.h"

namespace sluice {

// Sends small messages at once, and has an idle connection fail after about `patience` of silence.
// 0 is for ever.
void WatchPeer(int socket, Duration patience);

// To be asked now and then, since the kernel is far more patient while data is on its way.
bool PeerHasVanished(int socket, Duration patience);

}  // namespace sluice
