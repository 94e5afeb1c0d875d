// Unix sockets that keep message boundaries. Their paths may be longer than sockaddr_un allows.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/base/result.h"

namespace sluice {

// The socket does not block. `path` must not exist.
Result<Fd> ListenAt(const std::string& path);

// Waits for `timeout_seconds` at most, here and in each later send and receive. Leaves errno set.
Result<Fd> ConnectTo(const std::string& path, int timeout_seconds);

std::optional<ucred> PeerOf(int socket);

// Never raises SIGPIPE. The peer gets a copy of the descriptor `enclosed`, if there is one.
bool SendPacket(int socket, std::string_view packet, int enclosed = -1);

// The next packet, whole. Absent once the peer has gone, and on an error.
std::optional<std::string> ReceivePacket(int socket, Fd* enclosed = nullptr);

}  // namespace sluice
