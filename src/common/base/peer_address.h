// Who is at the other end of a connection, also where a relay stands between.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// As text, without the port.
std::string PeerAddress(int socket);

// Has one of a pair of unix sockets pass for `address` with the other. It takes an abstract name,
// "NONCE/ADDRESS".
void StandIn(int socket, std::string_view address);

}  // namespace sluice
