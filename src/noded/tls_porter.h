// TLS on the node's port. The relay is a process of its own, sluice-tls, which stays until its last
// connection has ended, so that steps go on through a restart of the daemon.
//
// Its standard input is a socket. It first says "ready" there, or why not, and then gets two
// packets for each connection, which enclose the outer socket and the inner one.
#pragma once

#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/config/settings.h"

namespace sluice::node {

class TlsPorter {
 public:
  static Result<TlsPorter> Start(const std::string& program, const Settings& settings);

  // Gives the plain end of a connection that has just been accepted.
  Result<Fd> Unwrap(const Fd& outer);

 private:
  Status Spawn();

  std::vector<std::string> command_;
  pid_t pid_ = 0;
  Fd socket_;
};

}  // namespace sluice::node
